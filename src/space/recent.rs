//! Remembers the spaces that this backend has read. Finding one in the catalogs takes as long as a reader's own work.

use std::rc::Rc;

use foldhash::HashMap;

use super::Space;
use crate::pg::lock::Mode;
use crate::pg::{Oid, Relation, backend_local, catalog};

backend_local! {
    /// By cosine table, as of one `catalog::generation`. All that describes a space is in relations' definitions.
    static RECENT: (u64, HashMap<Oid, Rc<Space>>) = Default::default();
}

pub fn by_table(table: Oid) -> Rc<Space> {
    // Taking the lock brings the news of any change that it waited for.
    let _locked = Relation::open(table, Mode::Read);
    let known = RECENT.with(|(generation, spaces)| {
        if std::mem::replace(generation, catalog::generation()) != *generation {
            spaces.clear();
        }
        spaces.get(&table).cloned()
    });
    known.unwrap_or_else(|| {
        let space = Rc::new(Space::by_table(table));
        RECENT.with(|(_, spaces)| spaces.insert(table, Rc::clone(&space)));
        space
    })
}
