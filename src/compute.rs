//! Runs the mathematics on threads of our own, while the backend's thread stays free to answer PostgreSQL.

use std::cell::{Cell, OnceCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tagsim_core::{Error, Monitor};

use crate::pg::allocator::memory_in_use;
use crate::pg::{Code, Kind, OrRaise, Problem, allocator, process, threads};
use crate::progress::{Phase, Progress};
use crate::settings;

/// Reading or writing one packed row of a table counts as this many steps of a plain loop.
pub const STEPS_IN_A_ROW: u32 = 16;
const STEPS_BETWEEN_POLLS: u64 = 1024;

const POLL: Duration = Duration::from_millis(20);
/// How often the process's size is compared with the limit. Freed memory counts towards it until it is handed back.
const LOOK: Duration = Duration::from_millis(40);

/// What the threads share with the backend.
struct Meter {
    limit: usize,
    peak: AtomicUsize,
    cancelled: AtomicBool,
    steps: AtomicU64,
    done: AtomicU64,
}

impl Monitor for Meter {
    fn check(&self, bytes: usize) -> tagsim_core::Result<()> {
        let used = memory_in_use();
        if used > self.peak.load(Relaxed) {
            self.peak.store(used, Relaxed);
        }
        match used.saturating_add(bytes) {
            _ if self.cancelled.load(Relaxed) => Err(Error::Cancelled),
            needed if needed > self.limit => Err(Error::Memory { needed, limit: self.limit }),
            _ => Ok(()),
        }
    }

    fn expect(&self, steps: u64) {
        self.steps.store(steps, Relaxed);
        self.done.store(0, Relaxed);
    }

    fn advance(&self, steps: u64) {
        self.done.fetch_add(steps, Relaxed);
    }
}

/// One operation's threads, memory limit and clock.
pub struct Compute {
    pool: OnceCell<ThreadPool>,
    meter: Meter,
    progress: Option<Progress>,
    /// Written for each row, so it shares no cache line with what the other threads read.
    steps: CachePadded<Cell<u64>>,
    last_look: Cell<Instant>,
    phase: Cell<(Phase, Instant)>,
    spent: [Cell<Duration>; Phase::ALL.len()],
}

impl Compute {
    pub fn new() -> Self {
        let meter = Meter {
            limit: settings::max_memory(),
            peak: 0.into(),
            cancelled: false.into(),
            steps: 0.into(),
            done: 0.into(),
        };
        Self {
            pool: OnceCell::new(),
            meter,
            progress: None,
            steps: CachePadded::default(),
            last_look: Cell::new(Instant::now()),
            phase: Cell::new((Phase::Reading, Instant::now())),
            spent: Default::default(),
        }
    }

    /// Shows the work in `tagsim.progress`, under this name.
    pub fn shown_as(self, space: &str) -> Self {
        Self { progress: Progress::start(space), ..self }
    }

    pub fn memory_limit(&self) -> usize {
        self.meter.limit
    }

    pub fn free_memory(&self) -> usize {
        self.meter.limit.saturating_sub(memory_in_use())
    }

    pub fn peak_memory(&self) -> usize {
        self.meter.peak.load(Relaxed)
    }

    /// Raises an error unless `bytes` more fit.
    pub fn reserve(&self, bytes: usize) {
        self.meter.check(bytes).or_raise();
    }

    /// Raises an error if a build needs more in all than the limit.
    pub fn require_for_build(&self, needed: usize) {
        let limit = self.meter.limit;
        if needed > limit {
            too_much("this build needs about", needed, limit).hint(MAKE_ROOM).raise();
        }
    }

    /// Starts a phase of about this many steps.
    pub fn enter(&self, phase: Phase, steps: u64) {
        let (last, since) = self.phase.replace((phase, Instant::now()));
        self.spent[last as usize].update(|spent| spent + since.elapsed());
        self.meter.expect(steps);
        self.show_progress();
    }

    pub fn time_in(&self, phase: Phase) -> Duration {
        let (current, since) = self.phase.get();
        self.spent[phase as usize].get() + if current == phase { since.elapsed() } else { Duration::ZERO }
    }

    /// Counts steps of a loop on the backend's thread, and polls after enough of them.
    #[inline]
    pub fn step(&self, steps: u32) {
        self.steps.update(|done| done + u64::from(steps));
        if self.steps.get() >= STEPS_BETWEEN_POLLS {
            self.poll();
        }
    }

    /// Checks the memory, answers interrupts and shows the progress.
    pub fn poll(&self) {
        allocator::check_threads();
        self.meter.advance(self.steps.take());
        self.reserve(0);
        if self.last_look.get().elapsed() >= LOOK {
            allocator::hand_back_above(self.meter.limit / 8 * 7);
            self.last_look.set(Instant::now());
        }
        process::check_for_interrupts();
        self.show_progress();
    }

    fn show_progress(&self) {
        let share = self.meter.done.load(Relaxed) as f64 / self.meter.steps.load(Relaxed).max(1) as f64;
        self.progress.iter().for_each(|progress| progress.show(self.phase.get().0, (100.0 * share.min(1.0)) as u8));
    }

    /// Runs `work` on the pool. It must not touch PostgreSQL or its memory.
    pub fn run<T: Send>(&self, work: impl FnOnce(&dyn Monitor) -> tagsim_core::Result<T> + Send) -> T {
        self.run_beside(work, |_| ())
    }

    /// The same, while this thread does something else.
    pub fn run_while<T: Send>(
        &self,
        work: impl FnOnce(&dyn Monitor) -> tagsim_core::Result<T> + Send,
        meanwhile: impl FnOnce(),
    ) -> T {
        if self.is_single() {
            meanwhile();
            return self.run(work);
        }
        self.run_beside(work, |_| meanwhile())
    }

    fn is_single(&self) -> bool {
        self.pool.get_or_init(start_pool).current_num_threads() == 1
    }

    /// Lets the pool `consume` each batch while this thread goes on to `produce` the next, if threads are allowed.
    pub fn pipeline<B: Send>(
        &self,
        mut consume: impl FnMut(B, &dyn Monitor) -> tagsim_core::Result<()> + Send,
        produce: impl FnOnce(&mut dyn FnMut(B)),
    ) {
        if self.is_single() {
            return produce(&mut |batch| self.run(|monitor| consume(batch, monitor)));
        }
        let (sender, batches) = crossbeam_channel::bounded(1);
        let consume_all =
            move |monitor: &dyn Monitor| batches.into_iter().try_for_each(|batch| consume(batch, monitor));
        self.run_beside(consume_all, move |raise_its_error| {
            produce(&mut |mut batch| {
                while let Err(error) = sender.send_timeout(batch, POLL) {
                    if error.is_disconnected() {
                        raise_its_error();
                    }
                    self.poll();
                    batch = error.into_inner();
                }
            });
        });
    }

    /// Starts `work`, runs `beside` on this thread, and then waits. `beside` gets a way to wait for failed work.
    ///
    /// An interrupt that raises an error stops and joins the threads first. One that ends the process frees nothing
    /// that they use.
    fn run_beside<T: Send>(
        &self,
        work: impl FnOnce(&dyn Monitor) -> tagsim_core::Result<T> + Send,
        beside: impl FnOnce(&dyn Fn()),
    ) -> T {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        let meter = &self.meter;
        let wait = || loop {
            match receiver.recv_timeout(POLL) {
                Ok(Ok(result)) => return tagsim_core::Result::<T>::or_raise(result),
                Ok(Err(panic)) => resume_unwind(panic),
                Err(_) => self.poll(),
            }
        };
        self.pool.get_or_init(start_pool).in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(catch_unwind(AssertUnwindSafe(|| work(meter))))));
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                beside(&|| drop(wait()));
                wait()
            }));
            outcome.unwrap_or_else(|error| {
                // The scope would wait too, but for ever if a thread is stuck.
                meter.cancelled.store(true, Relaxed);
                threads::wait_until_dropped(&receiver);
                meter.cancelled.store(false, Relaxed);
                resume_unwind(error)
            })
        })
    }
}

fn start_pool() -> ThreadPool {
    let pool = ThreadPoolBuilder::new().num_threads(settings::max_threads()).exit_handler(|_| allocator::report());
    pool.spawn_handler(|thread| threads::spawn(|| thread.run()).map(drop))
        .build()
        .map_err(Problem::no_thread)
        .or_raise()
}

pub fn megabytes(bytes: usize) -> String {
    if bytes < 10 << 20 { format!("{} kB", bytes.div_ceil(1 << 10)) } else { format!("{} MB", bytes.div_ceil(1 << 20)) }
}

const MAKE_ROOM: &str =
    "Raise tagsim.max_memory, or make the space smaller with min_count, max_tags_per_item or top_k.";

fn too_much(what: &str, needed: usize, limit: usize) -> Problem {
    let (needed, limit) = (megabytes(needed), megabytes(limit));
    Problem::new(Code::ERRCODE_OUT_OF_MEMORY, format!("{what} {needed}, but tagsim.max_memory is {limit}"))
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Cancelled => Self::new(Code::ERRCODE_QUERY_CANCELED, "canceling the computation"),
            Error::Overflow(what) => {
                Self::new(Code::ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE, format!("{what} is out of range"))
                    .hint("Leave the most used tags out of the source, with a view.")
            }
            Error::Memory { needed, limit } => {
                too_much("this work needs at least", needed, limit).of_kind(Kind::PartOfNeed).hint(MAKE_ROOM)
            }
            Error::TooManyPairs { pairs, needed, limit } => {
                too_much(&format!("lists of about {pairs} pairs need"), needed, limit)
                    .hint("Set a lower top_k or a higher min_similarity, or raise tagsim.max_memory.")
            }
            Error::Damaged(what) => Self::damaged(what),
            Error::UnknownFormat(format) => {
                let known = tagsim_core::pack::FORMAT;
                Self::unsupported(format!(
                    "this space is stored in format {format}, but the library reads formats up to {known}"
                ))
                .hint("Install the version of tagsim that wrote it, or run tagsim.rebuild() on the space.")
                .in_storage()
            }
        }
    }
}
