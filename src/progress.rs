//! Shows running builds and refreshes to other connections, through shared memory.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, AtomicU8, AtomicU32, Ordering::Relaxed};

use bytemuck::Zeroable;

use crate::pg::{Oid, attach_shared, process, role};

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Reading,
    Counting,
    Scoring,
    Writing,
}

impl Phase {
    pub const ALL: [Self; 4] = [Self::Reading, Self::Counting, Self::Scoring, Self::Writing];

    pub fn name(self) -> &'static str {
        ["reading", "counting", "scoring", "writing"][self as usize]
    }
}

/// The name is kept as text, because a space that is being created is not yet visible to others.
#[derive(Zeroable)]
struct Slot {
    pid: AtomicI32,
    /// 0 until the rest is filled in.
    database: AtomicU32,
    role: AtomicU32,
    phase: AtomicU8,
    percent: AtomicU8,
    name: [AtomicU8; 128],
}

fn slots() -> &'static [Slot] {
    static SLOTS: OnceLock<Option<&[Slot; 32]>> = OnceLock::new();
    let attach = || {
        let attached = attach_shared(c"tagsim progress 1");
        // Only now, because an exit in the middle of attaching would wait for that to end.
        process::on_exit(|| {
            slots().iter().filter(|slot| slot.pid.load(Relaxed) == process::pid()).for_each(Slot::free)
        });
        attached
    };
    SLOTS.get_or_init(attach).map_or(&[], |slots| slots)
}

impl Slot {
    fn free(&self) {
        self.database.store(0, Relaxed);
        self.pid.store(0, Relaxed);
    }
}

pub struct Progress(&'static Slot);

impl Progress {
    /// `None` if all slots are taken; the work then goes on unseen.
    pub fn start(space: &str) -> Option<Self> {
        let slot =
            slots().iter().find(|slot| slot.pid.compare_exchange(0, process::pid(), Relaxed, Relaxed).is_ok())?;
        let name = space[..space.floor_char_boundary(slot.name.len())].bytes().chain(std::iter::repeat(0));
        slot.name.iter().zip(name).for_each(|(stored, byte)| stored.store(byte, Relaxed));
        slot.role.store(role::current().to_u32(), Relaxed);
        let progress = Self(slot);
        progress.show(Phase::Reading, 0);
        slot.database.store(process::database().to_u32(), Relaxed);
        Some(progress)
    }

    pub fn show(&self, phase: Phase, percent: u8) {
        self.0.phase.store(phase as u8, Relaxed);
        self.0.percent.store(percent, Relaxed);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.free();
    }
}

pub struct Running {
    pub pid: i32,
    pub space: String,
    pub phase: Phase,
    pub percent: u8,
}

/// The work in this database that the current user may see.
pub fn running() -> impl Iterator<Item = Running> {
    let here = slots().iter().filter(|slot| slot.database.load(Relaxed) == process::database().to_u32());
    here.filter(|slot| role::may_monitor(Oid::from_u32(slot.role.load(Relaxed)))).map(|slot| {
        let name: Vec<u8> = slot.name.iter().map(|byte| byte.load(Relaxed)).take_while(|&byte| byte != 0).collect();
        Running {
            pid: slot.pid.load(Relaxed),
            space: name.utf8_chunks().map(|chunk| chunk.valid()).collect(),
            phase: Phase::ALL[usize::from(slot.phase.load(Relaxed))],
            percent: slot.percent.load(Relaxed),
        }
    })
}
