//! Finds groups of tags that have no dimension in common, such as those of separate tenants.

use super::{Slot, Vectors};

/// Small components are put together up to about this many rows, since each group costs the kernel some set-up.
const GROUP_ROWS: u32 = 256;

/// A group for each slot. Tags in different groups have a dot product of 0.
pub(super) fn groups(vectors: &Vectors) -> Vec<u32> {
    let slots = 0..vectors.slots() as Slot;
    let mut forest = Forest(slots.clone().collect());
    // A few entries of each row find most of the largest component, whose rows then need no further look: an entry
    // that leads out of it also stands in the row at its other end.
    slots.clone().for_each(|slot| forest.join(slot, vectors.row(slot).indices().iter().take(2)));
    let (roots, sizes) = forest.roots_and_sizes();
    let largest = slots.clone().max_by_key(|&root| sizes[root as usize]);
    for slot in slots.filter(|&slot| Some(roots[slot as usize]) != largest) {
        forest.join(slot, vectors.row(slot).indices().iter());
    }

    let (roots, mut group_of) = forest.roots_and_sizes();
    let (mut group, mut rows) = (0, 0);
    for entry in &mut group_of {
        let size = *entry;
        if size > 0 && rows > 0 && rows + size > GROUP_ROWS {
            (group, rows) = (group + 1, 0);
        }
        (*entry, rows) = (group, rows + size);
    }
    roots.into_iter().map(|root| group_of[root as usize]).collect()
}

/// Each slot's parent, in a union-find.
struct Forest(Vec<Slot>);

impl Forest {
    fn root(&mut self, mut slot: Slot) -> Slot {
        while self.0[slot as usize] != slot {
            let above = self.0[self.0[slot as usize] as usize];
            self.0[slot as usize] = above;
            slot = above;
        }
        slot
    }

    fn join<'a>(&mut self, slot: Slot, others: impl Iterator<Item = &'a Slot>) {
        for &other in others {
            let (a, b) = (self.root(slot), self.root(other));
            self.0[a.max(b) as usize] = a.min(b);
        }
    }

    fn roots_and_sizes(&mut self) -> (Vec<Slot>, Vec<u32>) {
        let roots: Vec<Slot> = (0..self.0.len() as Slot).map(|slot| self.root(slot)).collect();
        let mut sizes = vec![0; roots.len()];
        roots.iter().for_each(|&root| sizes[root as usize] += 1);
        (roots, sizes)
    }
}
