//! What an event trigger is told about the command that fired it.

use pgrx::pg_sys::{self, Node, NodeTag, ObjectType, Oid};

use super::trigger::misused;
use super::{Call, Object, Tuple, list_cells, list_items, sql, text};

pub enum DdlEvent {
    Start(Option<Intent>),
    End,
    Drop,
    Rewrite,
}

/// What a command is about to do, if that cannot be told afterwards.
pub enum Intent {
    /// Renames a relation, or moves it to another schema.
    RenameRelation(Oid),
    RenameSchema,
    /// Its first step commits by itself, and no event follows if the second is cut off.
    DetachConcurrently {
        parent: Oid,
    },
    /// Changes the types of these columns.
    Retype {
        table: Oid,
        columns: Vec<String>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    /// Changes the object's name, schema or owner, and nothing else.
    Rename,
    /// Grants or revokes.
    Grant,
    CreateView,
    /// Fills a materialized view.
    Refresh,
    /// ALTER EXTENSION UPDATE.
    Update,
    /// Creates or alters the object in any other way.
    Define,
}

pub struct Command {
    pub verb: Verb,
    pub object: Object,
}

pub struct Dropped {
    pub object: Object,
    /// The command named it, as opposed to a cascade.
    pub was_named: bool,
    /// Its schema and its own name, for an object that has them.
    pub names: [String; 2],
}

impl Call {
    pub fn ddl_event(&self) -> DdlEvent {
        // SAFETY: the node's tag is checked.
        unsafe {
            if !pgrx::is_a((*self.info).context, NodeTag::T_EventTriggerData) {
                misused();
            }
            let data = &*(*self.info).context.cast::<pg_sys::EventTriggerData>();
            match text::from_server(data.event).as_str() {
                "ddl_command_start" => DdlEvent::Start(intent(data.parsetree)),
                "sql_drop" => DdlEvent::Drop,
                "table_rewrite" => DdlEvent::Rewrite,
                _ => DdlEvent::End,
            }
        }
    }
}

/// # Safety
/// The statement must be a valid parse tree.
unsafe fn intent(statement: *mut Node) -> Option<Intent> {
    // SAFETY: each node is read as what its tag says. The lookup takes no lock, and accepts a missing relation.
    unsafe {
        let find = |name: *mut pg_sys::RangeVar| {
            let (mode, missing_ok) = (pg_sys::NoLock as i32, pg_sys::RVROption::RVR_MISSING_OK);
            let oid = pg_sys::RangeVarGetRelidExtended(name.as_ref()?, mode, missing_ok, None, std::ptr::null_mut());
            Some(oid).filter(|&oid| oid != Oid::INVALID)
        };
        match (*statement).type_ {
            NodeTag::T_RenameStmt => match &*statement.cast::<pg_sys::RenameStmt>() {
                rename if rename.renameType == ObjectType::OBJECT_SCHEMA => Some(Intent::RenameSchema),
                rename => find(rename.relation).map(Intent::RenameRelation),
            },
            NodeTag::T_AlterObjectSchemaStmt => {
                find((*statement.cast::<pg_sys::AlterObjectSchemaStmt>()).relation).map(Intent::RenameRelation)
            }
            NodeTag::T_AlterTableStmt => {
                let alter = &*statement.cast::<pg_sys::AlterTableStmt>();
                let steps = |kind| list_items::<pg_sys::AlterTableCmd>(alter.cmds).filter(move |it| it.subtype == kind);
                let retyping = steps(pg_sys::AlterTableType::AT_AlterColumnType);
                let columns: Vec<_> = retyping.map(|step| text::from_server(step.name)).collect();
                if !columns.is_empty() {
                    return find(alter.relation).map(|table| Intent::Retype { table, columns });
                }
                let mut detaching = steps(pg_sys::AlterTableType::AT_DetachPartition);
                detaching.find(|step| (*step.def.cast::<pg_sys::PartitionCmd>()).concurrent)?;
                find(alter.relation).map(|parent| Intent::DetachConcurrently { parent })
            }
            _ => None,
        }
    }
}

fn object(row: &Tuple) -> Object {
    let [catalog, oid] = [0, 1].map(|column| row.cell(column).get().unwrap_or(Oid::INVALID));
    Object { catalog, oid }
}

/// At the end of a command, what it did to objects that are not temporary.
pub fn commands() -> Vec<Command> {
    let query = "SELECT classid, objid, objsubid, command FROM pg_event_trigger_ddl_commands()
                 WHERE schema_name IS DISTINCT FROM 'pg_temp'";
    // SAFETY: the last column is a pointer to PostgreSQL's record of the command, which lasts as long as the event.
    let read = |row: Tuple| unsafe {
        let record = &*row.cell(3).datum_for(pg_sys::PG_DDL_COMMANDOID).0.cast_mut_ptr::<pg_sys::CollectedCommand>();
        if record.type_ == pg_sys::CollectedCommandType::SCT_Grant {
            return granted(&*record.d.grant.istmt);
        }
        let verb = match record.parsetree.as_ref().map(|statement| statement.type_) {
            None | Some(NodeTag::T_CommentStmt | NodeTag::T_SecLabelStmt | NodeTag::T_AlterDomainStmt) => {
                return Vec::new();
            }
            Some(NodeTag::T_RenameStmt) if row.cell(2).get() != Some(0_i32) => Verb::Define,
            Some(NodeTag::T_RenameStmt | NodeTag::T_AlterObjectSchemaStmt | NodeTag::T_AlterOwnerStmt) => Verb::Rename,
            Some(NodeTag::T_ViewStmt) => Verb::CreateView,
            Some(NodeTag::T_RefreshMatViewStmt) => Verb::Refresh,
            Some(NodeTag::T_AlterExtensionStmt) => Verb::Update,
            Some(_) => Verb::Define,
        };
        vec![Command { verb, object: object(&row) }]
    };
    sql::catalog(query, &[], read).into_iter().flatten().collect()
}

fn granted(grant: &pg_sys::InternalGrant) -> Vec<Command> {
    let catalog = match grant.objtype {
        ObjectType::OBJECT_TABLE => Object::RELATIONS,
        ObjectType::OBJECT_SCHEMA => Object::SCHEMAS,
        _ => return Vec::new(),
    };
    // SAFETY: the list holds object ids.
    let oids = unsafe { list_cells(grant.objects).iter().map(|cell| cell.oid_value) };
    oids.map(|oid| Command { verb: Verb::Grant, object: Object { catalog, oid } }).collect()
}

/// After a drop, the objects that it removed and that were not temporary.
pub fn dropped() -> Vec<Dropped> {
    let query = "SELECT classid, objid, original, address_names[1], address_names[2]
                 FROM pg_event_trigger_dropped_objects() WHERE NOT is_temporary";
    sql::catalog(query, &[], |row| Dropped {
        object: object(&row),
        was_named: row.cell(2).get() == Some(true),
        names: [3, 4].map(|column| row.cell(column).string().unwrap_or_default()),
    })
}

/// Before a rewrite, its table, if it computes a column anew.
pub fn recomputed_table() -> Option<Oid> {
    let query = "SELECT pg_event_trigger_table_rewrite_oid() WHERE pg_event_trigger_table_rewrite_reason() & 6 <> 0";
    sql::catalog(query, &[], |row| row.cell(0).get()).pop().flatten()
}

/// Whether this object is the extension with this name.
pub fn is_extension(object: Object, name: &str) -> bool {
    // SAFETY: a catalog lookup.
    let oid = unsafe { pg_sys::get_extension_oid(text::to_server(name).as_ptr(), true) };
    object == Object { catalog: pg_sys::ExtensionRelationId, oid }
}
