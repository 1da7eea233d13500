//! What depends on what, as pg_depend records it.

use pgrx::pg_sys::{self, Oid, SysCacheIdentifier};

use super::{Index, cached, equals, rows, scan, start_of};
use crate::pg::{Cell, text};

const BY_DEPENDENT: Index = Index(2608, 2673);
const BY_REFERENCED: Index = Index(2608, 2674);
const RULES_BY_ID: Index = Index(2618, 2692);

/// Anything that has a row in a catalog.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Object {
    pub catalog: Oid,
    pub oid: Oid,
}

/// The start of a row of pg_depend. A column is 0 for the whole object.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Step {
    pub dependent: Object,
    pub dependent_column: i32,
    pub referenced: Object,
    referenced_column: i32,
}

impl Object {
    pub const RELATIONS: Oid = pg_sys::RelationRelationId;
    pub const FUNCTIONS: Oid = pg_sys::ProcedureRelationId;
    pub const TYPES: Oid = pg_sys::TypeRelationId;
    pub const SCHEMAS: Oid = pg_sys::NamespaceRelationId;
    pub const TRIGGERS: Oid = pg_sys::TriggerRelationId;
    pub const RULES: Oid = Oid::from_u32(2618);
    pub const CASTS: Oid = Oid::from_u32(2605);

    /// The catalogs of all that an expression can name. The last two hold text search configurations and dictionaries.
    pub const FOUND_BY_NAME: [Oid; 6] = [
        Self::FUNCTIONS,
        pg_sys::OperatorRelationId,
        Self::TYPES,
        pg_sys::CollationRelationId,
        Oid::from_u32(3602),
        Oid::from_u32(3600),
    ];

    pub fn relation(oid: Oid) -> Self {
        Self { catalog: Self::RELATIONS, oid }
    }

    pub fn dependencies(self) -> Vec<Step> {
        // SAFETY: these are the index's first two columns.
        unsafe { rows(BY_DEPENDENT, &mut [equals(1, self.catalog), equals(2, self.oid)]) }
    }

    fn steps_to(self) -> Vec<Step> {
        // SAFETY: these are the index's first two columns.
        unsafe { rows(BY_REFERENCED, &mut [equals(4, self.catalog), equals(5, self.oid)]) }
    }

    pub fn dependents(self) -> impl Iterator<Item = Self> {
        self.steps_to().into_iter().map(|step| step.dependent)
    }

    /// What depends on one column of this relation.
    pub fn dependents_of_column(self, column: i16) -> impl Iterator<Item = Self> {
        let steps = self.steps_to().into_iter();
        steps.filter(move |step| step.referenced_column == i32::from(column)).map(|step| step.dependent)
    }

    /// It stops at the first that passes.
    pub fn has_dependent(self, mut test: impl FnMut(Self) -> bool) -> bool {
        let (mut found, mut conditions) = (false, [equals(4, self.catalog), equals(5, self.oid)]);
        // SAFETY: as above.
        unsafe {
            scan(BY_REFERENCED, std::ptr::null_mut(), &mut conditions, |row, _| {
                found = test(start_of::<Step>(row).dependent);
                !found
            });
        }
        found
    }

    /// The relation that this is, or that this rule or trigger is on.
    pub fn relation_of(self) -> Option<Oid> {
        #[derive(Clone, Copy)]
        #[repr(C)]
        struct Rule(Oid, pg_sys::NameData, Oid);
        match self.catalog {
            Self::RELATIONS => Some(self.oid),
            // SAFETY: a row of pg_rewrite starts with its id, its name and its relation.
            Self::RULES => unsafe { rows::<Rule>(RULES_BY_ID, &mut [equals(1, self.oid)]) }.pop().map(|rule| rule.2),
            Self::TRIGGERS => super::TriggerInfo::last_known(self.oid).map(|trigger| trigger.table),
            _ => None,
        }
    }

    /// What it is, for a message. A view's rule stands for the view.
    pub fn describe(self) -> String {
        let view = self.relation_of().filter(|_| self.catalog == Self::RULES);
        let Self { catalog, oid } = view.map_or(self, Self::relation);
        let address = pg_sys::ObjectAddress { classId: catalog, objectId: oid, objectSubId: 0 };
        // SAFETY: a catalog lookup, which raises an error for an object that is gone.
        unsafe { text::from_server(pg_sys::getObjectDescription(&address, false)) }
    }

    /// The relation that holds a composite type's attributes.
    pub fn attributes(self) -> Option<Oid> {
        // SAFETY: a catalog lookup.
        let relation = (self.catalog == Self::TYPES).then(|| unsafe { pg_sys::get_typ_typrelid(self.oid) });
        relation.filter(|&relation| relation != Oid::INVALID)
    }

    /// The body and the settings of a function that finds what it uses by name, each time that it runs.
    pub fn body_in_text(self) -> Option<(String, String)> {
        let cache = SysCacheIdentifier::PROCOID;
        // SAFETY: that cache holds pg_proc by id, and each column is read as the type that it has.
        let read = |row| unsafe {
            let function = &*pg_sys::heap_tuple_get_struct::<pg_sys::FormData_pg_proc>(row);
            let language = text::from_server(pg_sys::get_language_name(function.prolang, true));
            let column = |number: u32, type_oid| {
                let mut is_null = false;
                let datum = pg_sys::SysCacheGetAttr(cache as _, row, number as i16, &mut is_null);
                Cell::new(type_oid, datum, is_null, None).string().unwrap_or_default()
            };
            let body = column(pg_sys::Anum_pg_proc_prosrc, pg_sys::TEXTOID);
            let has_body = !(body.is_empty() || language == "c" || language == "internal");
            has_body.then(|| (body, column(pg_sys::Anum_pg_proc_proconfig, pg_sys::TEXTARRAYOID)))
        };
        // SAFETY: as above.
        (self.catalog == Self::FUNCTIONS).then(|| unsafe { cached(cache, [self.oid.into(), 0.into()], read) })??
    }
}
