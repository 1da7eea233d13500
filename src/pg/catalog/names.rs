//! Finds objects by name.

use pgrx::pg_sys::{self, Oid, SysCacheIdentifier};

use super::{Class, Index, Object, cached, cached_list, condition, rows, start_of};
use crate::pg::text;

const CLASSES_BY_NAME: Index = Index(1259, 2663);

pub fn find_schema(name: &str) -> Option<Oid> {
    // SAFETY: a catalog lookup.
    let schema = unsafe { pg_sys::get_namespace_oid(text::to_server(name).as_ptr(), true) };
    Some(schema).filter(|&schema| schema != Oid::INVALID)
}

pub fn schema_name(schema: Oid) -> String {
    // SAFETY: the lookup gives a string or null.
    unsafe { text::from_server(pg_sys::get_namespace_name(schema)) }
}

pub fn find_relation(schema: Oid, name: &str) -> Option<Class> {
    let keys = [text::to_server(name).as_ptr().into(), schema.into()];
    // SAFETY: that cache holds pg_class by name and schema.
    unsafe { cached(SysCacheIdentifier::RELNAMENSP, keys, |row| start_of(row)) }
}

/// A schema's relations whose names are `start` and then some ASCII letters, digits or underscores.
pub fn relations_named(schema: Oid, start: &str) -> Vec<Class> {
    let (mut from, mut to) = (pg_sys::NameData::default(), pg_sys::NameData::default());
    let column = pg_sys::Anum_pg_class_relname;
    // SAFETY: the name is the index's first column, and both bounds outlive the scan.
    unsafe {
        pg_sys::namestrcpy(&mut from, text::to_server(start).as_ptr());
        pg_sys::namestrcpy(&mut to, text::to_server(&format!("{start}~")).as_ptr());
        let mut conditions = [
            condition(column, pg_sys::BTGreaterEqualStrategyNumber, pg_sys::F_NAMEGE, (&raw mut from).into()),
            condition(column, pg_sys::BTLessStrategyNumber, pg_sys::F_NAMELT, (&raw mut to).into()),
        ];
        rows(CLASSES_BY_NAME, &mut conditions).into_iter().filter(|class: &Class| class.schema() == schema).collect()
    }
}

/// How the rows of the catalogs below start.
#[derive(Clone, Copy)]
#[repr(C)]
struct Named {
    oid: Oid,
    name: pg_sys::NameData,
    schema: Oid,
}

impl Object {
    /// All that this name could mean in an expression: functions, operators, types, collations and text search objects.
    pub fn named(schemas: &[Oid], name: &str) -> Vec<Self> {
        let caches = [
            SysCacheIdentifier::PROCNAMEARGSNSP,
            SysCacheIdentifier::OPERNAMENSP,
            SysCacheIdentifier::TYPENAMENSP,
            SysCacheIdentifier::COLLNAMEENCNSP,
            SysCacheIdentifier::TSCONFIGNAMENSP,
            SysCacheIdentifier::TSDICTNAMENSP,
        ];
        let (name, mut found) = (text::to_server(name), Vec::new());
        if name.count_bytes() >= pg_sys::NAMEDATALEN as usize {
            return found;
        }
        for (cache, catalog) in caches.into_iter().zip(Self::FOUND_BY_NAME) {
            // SAFETY: each cache has the name as its first key, and the name is short enough.
            let rows: Vec<Named> = unsafe { cached_list(cache, name.as_ptr().into(), |row| start_of(row)) };
            found.extend(
                rows.iter().filter(|row| schemas.contains(&row.schema)).map(|row| Self { catalog, oid: row.oid }),
            );
        }
        found
    }

    /// The id of the function with this name, which must not be overloaded.
    pub fn function(schema: Oid, name: &str) -> Option<Oid> {
        let name = text::to_server(name).as_ptr().into();
        // SAFETY: as above; the name is one of ours.
        let rows: Vec<Named> = unsafe { cached_list(SysCacheIdentifier::PROCNAMEARGSNSP, name, |row| start_of(row)) };
        rows.iter().find(|row| row.schema == schema).map(|row| row.oid)
    }
}
