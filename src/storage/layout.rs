//! Makes a space's tables, and brings those of an earlier release up to date.
//!
//! A dump restores a space as its release made it, and no update script runs then. So `update` looks at what a space
//! has, and adds what it lacks. Each step leaves the space usable for connections that still run the old library.

use itertools::Itertools;

use crate::pg::lock::{self, Mode};
use crate::pg::{Class, Object, OrRaise, Relation, Type, role};
use crate::source::KeyType;
use crate::space::{Binding, Naming, SpaceId, column_type, ddl, schema};

/// The tables that a restore replaces, and how many indexes each has. The queue is only added to.
const LOADED: [(&str, usize); 8] =
    [("state", 0), ("tags", 2), ("names", 1), ("stats", 1), ("counts", 1), ("items", 1), ("changes", 1), ("scopes", 2)];
const LOAD_TRIGGER: &str = "tagsim_before_load";

/// A type with its collation, for a column and for an array column.
pub fn column_definitions(of: Type) -> [String; 2] {
    role::with_settings(&[], || ["", "[]"].map(|array| format!("{}{array} {}", of.name(), of.collate_clause())))
}

/// What a table's columns and its key gain in a scoped space.
fn scope_clauses(scope: Option<Type>) -> [&'static str; 2] {
    scope.map_or(["", ""], |_| ["scope integer NOT NULL,", "scope,"])
}

pub fn create(id: SpaceId, binding: &Binding) {
    binding.create_view(id);
    ddl::run(&format!(include_str!("../../sql/space/state.sql"), id = id));
    create_matrix(id, binding);
    let key_type = KeyType::of(&id.get("source")).or_raise();
    create_items(id, key_type);
    create_queue(id, key_type);
}

pub(super) fn create_matrix(id: SpaceId, binding: &Binding) {
    let ([tag, tags], [_, names]) =
        (column_definitions(binding.tag()), column_definitions(binding.tag().unconstrained()));
    let [scope_column, scope_key] = scope_clauses(binding.types.scope);
    // A tag can be too long for a btree, but a hash index has only one column. So scoped tags have a lower limit.
    let tag_index = binding.types.scope.map_or("USING hash (tag)", |_| "(scope, tag) WITH (deduplicate_items = off)");
    ddl::run(&format!(
        include_str!("../../sql/space/matrix.sql"),
        id = id,
        tag = tag,
        tags = tags,
        names = names,
        scope_column = scope_column,
        scope_key = scope_key,
        tag_index = tag_index,
    ));
    if let Some([scope, _]) = binding.types.scope.map(column_definitions) {
        ddl::run(&format!(include_str!("../../sql/space/scopes.sql"), id = id, scope = scope));
    }
}

pub(super) fn create_items(id: SpaceId, key_type: KeyType) {
    let ([_, items], [scope_column, scope_key]) = (column_definitions(key_type.item), scope_clauses(key_type.scope));
    let users = key_type.user.map(column_definitions);
    ddl::run(&format!(
        include_str!("../../sql/space/items.sql"),
        id = id,
        items = items,
        user_key = if users.is_some() { "up_to_user," } else { "" },
        user_columns = users.map_or(String::new(), |[_, users]| format!("up_to_user {users}, users {users} NOT NULL,")),
        scope_column = scope_column,
        scope_key = scope_key,
    ));
    if key_type.user.is_some() {
        ddl::run(&format!(
            "ALTER TABLE tagsim.{id}_items ALTER up_to_user SET STATISTICS 0, ALTER users SET STATISTICS 0"
        ));
    }
}

pub(super) fn create_queue(id: SpaceId, key_type: KeyType) {
    let [item, _] = column_definitions(key_type.item);
    let scope = key_type.scope.map(column_definitions).map(|[scope, _]| format!(", scope {scope}"));
    let user = key_type.user.map(column_definitions).map(|[user, _]| format!(", user_key {user}, knows_user boolean"));
    let further = scope.unwrap_or_default() + &user.unwrap_or_default();
    ddl::run(&format!(include_str!("../../sql/space/queue.sql"), id = id, item = item, further_columns = further));
}

/// Adds what a feed has beyond an ordinary space.
pub fn create_log(id: SpaceId, binding: &Binding) {
    let [_, tags] = column_definitions(binding.tag());
    ddl::run(&format!(include_str!("../../sql/space/feed.sql"), id = id, tags = tags));
}

/// Whether a restore has made all indexes, which it does after loading their tables.
pub fn is_complete(id: SpaceId) -> bool {
    LOADED.iter().all(|&(part, indexes)| id.find(part).is_none_or(|table| table.indexes().len() >= indexes))
}

/// It changes nothing before ALTER EXTENSION UPDATE.
pub fn update(id: SpaceId) {
    let Some(before_load) = Object::function(schema(), "before_load") else { return };
    let is_guarded = |table: &Class| table.triggers(before_load).iter().any(|trigger| trigger.unconditional);
    let unguarded =
        LOADED.iter().filter_map(|(part, _)| id.find(part)).filter(|table| !is_guarded(table)).collect_vec();
    if unguarded.is_empty() {
        return;
    }
    lock::politely(&unguarded.iter().map(|table| (table.oid(), Mode::Triggers)).collect_vec());
    for table in unguarded {
        ddl::run(&format!(
            "CREATE OR REPLACE TRIGGER {LOAD_TRIGGER} BEFORE INSERT ON {} EXECUTE FUNCTION tagsim.before_load()",
            table.quoted()
        ));
        Relation::open(table.oid(), Mode::Triggers).enable_trigger_always(LOAD_TRIGGER);
    }
    free_names_of_constraints(id);
    keep_versions_apart(id);
    [id.parts("source"), id.parts("watch"), id.parts(Naming::VIEW)].iter().flatten().for_each(read_as_invoker);
}

/// A search for a row starts at its newest version. Among index entries that are merged, it would start at the oldest.
fn keep_versions_apart(id: SpaceId) {
    for index in ["tags_pkey", "names_pkey", "stats_pkey", "scopes_pkey"].iter().filter_map(|part| id.find(part)) {
        ddl::run(&format!("ALTER INDEX {} SET (deduplicate_items = off)", index.quoted()));
    }
}

/// `_names` pads with nulls. Version 0.1.0 gave it the tags' own type, which may be a domain that refuses those.
pub fn free_names_of_constraints(id: SpaceId) {
    let Some(table) = id.find("names") else { return };
    let Some(name) = column_type(&table, 1).ok().and_then(|names| names.element()) else { return };
    if !name.is_same(&name.unconstrained()) {
        let [_, names] = column_definitions(name.unconstrained());
        // A rewrite can run the owner's checks and index expressions.
        ddl::run_as(table.owner(), &format!("ALTER TABLE {} ALTER tags TYPE {names}", table.quoted()));
    }
}

/// Otherwise a member of `pg_read_all_data` could read through the view what a policy hides from it.
pub fn read_as_invoker(view: &Class) {
    if !cfg!(feature = "pg14") {
        ddl::run(&format!("ALTER VIEW {} SET (security_invoker = true)", view.quoted()));
    }
}
