//! What the catalogs say about a table or a view.

use pgrx::pg_sys::{self, Oid, SysCacheIdentifier};

use super::{Index, cached, equals, rows, start_of};
use crate::pg::{Cell, Code, Problem, text};

const INHERITS_BY_CHILD: Index = Index(2611, 2680);
const INHERITS_BY_PARENT: Index = Index(2611, 2187);
const INDEXES_BY_TABLE: Index = Index(2610, 2678);

/// A row of pg_class.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Class(pub(in crate::pg) pg_sys::FormData_pg_class);

#[derive(Clone, Copy)]
pub struct Column {
    pub number: i16,
    pub type_oid: Oid,
    pub modifier: i32,
    pub collation: Oid,
    /// It is generated when read, so a trigger sees it as null.
    pub is_virtual: bool,
}

/// A row of pg_inherits.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Inherits {
    child: Oid,
    parent: Oid,
    place: i32,
    is_detaching: bool,
}

impl Class {
    pub fn find(oid: Oid) -> Option<Self> {
        // SAFETY: that cache holds pg_class by id.
        unsafe { cached(SysCacheIdentifier::RELOID, [oid.into(), 0.into()], |row| start_of(row)) }
    }

    pub fn get(oid: Oid) -> Self {
        Self::find(oid).unwrap_or_else(|| Self::missing(oid))
    }

    pub(in crate::pg) fn missing(oid: Oid) -> ! {
        Problem::new(Code::ERRCODE_UNDEFINED_TABLE, format!("relation with OID {} does not exist", oid.to_u32()))
            .raise()
    }

    pub fn oid(&self) -> Oid {
        self.0.oid
    }

    pub fn schema(&self) -> Oid {
        self.0.relnamespace
    }

    pub fn name(&self) -> String {
        // SAFETY: a name ends with a zero.
        unsafe { text::from_server(self.0.relname.data.as_ptr()) }
    }

    /// The name for SQL, with its schema.
    pub fn quoted(&self) -> String {
        text::quote_qualified(self.schema(), &self.name())
    }

    pub fn owner(&self) -> Oid {
        self.0.relowner
    }

    /// One of the `RELKIND_` letters.
    pub fn kind(&self) -> u8 {
        self.0.relkind as u8
    }

    /// One of the `RELPERSISTENCE_` letters.
    pub fn persistence(&self) -> u8 {
        self.0.relpersistence as u8
    }

    /// The type of its rows.
    pub fn row_type(&self) -> Oid {
        self.0.reltype
    }

    pub fn is_populated(&self) -> bool {
        self.0.relispopulated
    }

    pub fn has_row_security(&self) -> bool {
        self.0.relrowsecurity
    }

    pub fn is_system(&self) -> bool {
        // SAFETY: it only reads the row.
        unsafe { pg_sys::IsSystemClass(self.oid(), (&raw const self.0).cast_mut()) }
    }

    /// The columns that have not been dropped.
    pub fn columns(&self) -> impl Iterator<Item = Column> {
        (1..=self.0.relnatts).filter_map(|number| self.column_at(number))
    }

    pub fn column_at(&self, number: i16) -> Option<Column> {
        // SAFETY: that cache holds pg_attribute by table and number, and these columns are in its fixed part.
        unsafe {
            cached(SysCacheIdentifier::ATTNUM, [self.oid().into(), number.into()], |row| {
                let row = pg_sys::heap_tuple_get_struct::<pg_sys::FormData_pg_attribute>(row);
                (number > 0 && !(*row).attisdropped).then(|| Column {
                    number,
                    type_oid: (*row).atttypid,
                    modifier: (*row).atttypmod,
                    collation: (*row).attcollation,
                    is_virtual: (*row).attgenerated as u8 == b'v',
                })
            })?
        }
    }

    /// Whether its last column was last defined by a transaction that the active snapshot does not see.
    pub fn has_columns_newer_than_snapshot(&self) -> bool {
        // SAFETY: as above. The row is committed or our own, and a snapshot is asked for only if there is one.
        let is_newer = |row: pg_sys::HeapTuple| unsafe {
            let written_by = pg_sys::submodules::htup::HeapTupleHeaderGetXmin((*row).t_data);
            pg_sys::ActiveSnapshotSet()
                && !pg_sys::TransactionIdIsCurrentTransactionId(written_by)
                && pg_sys::XidInMVCCSnapshot(written_by, pg_sys::GetActiveSnapshot())
        };
        // SAFETY: that cache holds pg_attribute by table and number.
        unsafe {
            cached(SysCacheIdentifier::ATTNUM, [self.oid().into(), self.0.relnatts.into()], is_newer) == Some(true)
        }
    }

    pub fn column(&self, name: &str) -> Option<Column> {
        // SAFETY: a catalog lookup.
        self.column_at(unsafe { pg_sys::get_attnum(self.oid(), text::to_server(name).as_ptr()) })
    }

    pub fn column_name(&self, number: i16) -> String {
        // SAFETY: a catalog lookup, which gives null for a column that is gone.
        unsafe { text::from_server(pg_sys::get_attname(self.oid(), number, true)) }
    }

    pub fn indexes(&self) -> Vec<Oid> {
        // SAFETY: a row of pg_index starts with the index's id, and then the table's.
        if self.0.relhasindex { unsafe { rows(INDEXES_BY_TABLE, &mut [equals(2, self.oid())]) } } else { Vec::new() }
    }

    /// The tables that this one inherits from, or is a partition of.
    pub fn parents(&self) -> Vec<Oid> {
        // SAFETY: the child is the first column.
        let rows: Vec<Inherits> = unsafe { rows(INHERITS_BY_CHILD, &mut [equals(1, self.oid())]) };
        rows.into_iter().map(|row| row.parent).collect()
    }

    /// Whether this is that table, or inherits from it at any remove.
    pub fn descends_from(&self, ancestor: Oid) -> bool {
        self.oid() == ancestor || self.parents().into_iter().filter_map(Self::find).any(|it| it.descends_from(ancestor))
    }

    /// This table and all whose rows a query on it shows. A partition that is half detached shows none.
    pub fn with_descendants(&self) -> Vec<Self> {
        let (mut family, mut seen, mut next) = (vec![*self], foldhash::HashSet::default(), 0);
        while let Some(&parent) = family.get(next) {
            next += 1;
            if parent.0.relhassubclass {
                // SAFETY: the parent is the second column.
                let rows: Vec<Inherits> = unsafe { rows(INHERITS_BY_PARENT, &mut [equals(2, parent.oid())]) };
                let children = rows.into_iter().filter(|row| !row.is_detaching && seen.insert(row.child));
                family.extend(children.filter_map(|row| Self::find(row.child)));
            }
        }
        family
    }

    pub fn has_half_detached_partition(&self) -> bool {
        // SAFETY: the parent is the second column.
        let children = || unsafe { rows::<Inherits>(INHERITS_BY_PARENT, &mut [equals(2, self.oid())]) };
        self.0.relhassubclass && children().iter().any(|child| child.is_detaching)
    }

    /// What `pg_total_relation_size` gives, which would wait for a lock on the table and on each index.
    pub fn total_bytes(&self) -> u64 {
        let parts = self.indexes().into_iter().chain([self.0.reltoastrelid]).filter(|&part| part != Oid::INVALID);
        self.own_bytes() + parts.filter_map(Self::find).map(|part| part.total_bytes()).sum::<u64>()
    }

    fn own_bytes(&self) -> u64 {
        // SAFETY: the function takes an object id, and returns a text or null.
        let path = unsafe {
            let path = pgrx::direct_function_call_as_datum(pg_sys::pg_relation_filepath, &[Some(self.oid().into())]);
            path.and_then(|path| Cell::new(pg_sys::TEXTOID, path, false, None).string())
        };
        let Some(path) = path else { return 0 };
        let mut bytes = 0;
        for fork in ["", "_fsm", "_vm"] {
            for segment in 0.. {
                let file = if segment == 0 { format!("{path}{fork}") } else { format!("{path}{fork}.{segment}") };
                let size = std::fs::metadata(file).map_or(0, |file| file.len());
                bytes += size;
                if size < u64::from(pg_sys::RELSEG_SIZE) * u64::from(pg_sys::BLCKSZ) {
                    break;
                }
            }
        }
        bytes
    }
}
