//! Makes and changes the view that shows a space's lists.

use super::views::{self, ask_about, replace_query, unbind};
use crate::pg::text::{quote_name, quote_qualified};
use crate::pg::{Class, Code, Object, Oid, Problem, Type, catalog, role, sql};
use crate::space::{Binding, Space, SpaceId, ddl, schema};
use crate::storage::refit;

/// A feed's table is for no reader, so it starts no worker.
pub(super) fn query(id: SpaceId, binding: &Binding, is_feed: bool) -> String {
    // Any partitioned table may become a sharded one.
    let filter = if binding.source.kind() == b'p' && !is_feed { "WHERE tagsim.ensure_worker()" } else { "" };
    let scopes = binding.types.scope.map(|_| format!("JOIN tagsim.{id}_scopes s ON s.number = t.scope"));
    let (scope, scopes) = scopes.map_or(("", String::new()), |scopes| ("s.scope,", scopes));
    format!(include_str!("../../sql/space/cosine_table.sql"), id = id, scope = scope, scopes = scopes, filter = filter)
}

pub(super) fn starts_worker(space: &Space) -> bool {
    let function = Object::function(schema(), "ensure_worker").map(|oid| Object { catalog: Object::FUNCTIONS, oid });
    function.is_some_and(|function| function.has_dependent(|rule| rule.relation_of() == Some(space.table)))
}

pub(super) fn rewrite(space: &Space, binding: &Binding) {
    replace_query(&Class::get(space.table), &query(space.id, binding, space.is_feed));
}

/// Gives the table and its storage the types of the source's tags and scopes. It stays the same relation. Returns whether
/// the counts still hold.
pub(super) fn retype(space: &Space, binding: &Binding) -> bool {
    refit::lock_exclusively(refit::matrix(space));
    let (id, view) = (space.id, Class::get(space.table));
    unbind(&view);
    let counts_hold = refit::retype_matrix(space, binding);
    ddl::run(&format!("CREATE VIEW tagsim.{id}_draft AS {}", query(id, binding, space.is_feed)));
    let draft = id.get("draft");
    let changed = view.columns().zip(draft.columns()).filter(|(old, new)| !Type::of(old).is_same(&Type::of(new)));
    let dependents = changed.flat_map(|(column, _)| Object::relation(view.oid()).dependents_of_column(column.number));
    if let Some(dependent) = dependents.chain(holders_of_rows(&view)).next() {
        let dependent = dependent.describe();
        Problem::new(Code::ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST, format!("{dependent} depends on its cosine table"))
            .detail("The columns of that table have the types of the source's tags and scopes.")
            .hint(format!("In one transaction, drop {dependent}, run this again, and create it anew."))
            .raise();
    }
    let (view_id, draft_id) = (view.oid().to_u32(), draft.oid().to_u32());
    ddl::run(&format!(include_str!("../../sql/space/retype_view.sql"), view = view_id, draft = draft_id));
    ddl::run(&format!("DROP VIEW {}", draft.quoted()));
    rewrite(space, binding);
    counts_hold
}

/// What may store whole rows of a view. Those could not be read under other types.
fn holders_of_rows(view: &Class) -> impl Iterator<Item = Object> {
    let types = [view.row_type(), Type::plain(view.row_type()).array_oid()];
    let types = types.map(|oid| Object { catalog: Object::TYPES, oid });
    let dependents = types.into_iter().flat_map(Object::dependents);
    dependents.filter(move |it| it.catalog != Object::FUNCTIONS && !types.contains(it))
}

/// Makes the table and its storage anew, since they gain or lose the column `scope`. The table keeps its name, owner,
/// options, comment and grants. Returns its new id.
pub(super) fn replace(space: &Space, binding: &Binding) -> Oid {
    refit::lock_exclusively(refit::matrix(space));
    let (old, query_of_grants) = (Class::get(space.table), include_str!("../../sql/queries/view_grants.sql"));
    let (name, grants) = (quote_qualified(old.schema(), &old.name()), ask_about(&old, query_of_grants, 0));
    let (options, comment) =
        (views::options(&old), ask_about(&old, "SELECT quote_nullable(obj_description($1, 'pg_class'))", 0));
    ddl::run(&format!("DROP VIEW {name}"));
    refit::replace_matrix(space, binding);
    let (query, owner) = (query(space.id, binding, space.is_feed), quote_name(&role::name(space.owner)));
    ddl::run(&format!(
        "CREATE VIEW {name} {options} AS {query}; ALTER VIEW {name} OWNER TO {owner}; COMMENT ON VIEW {name} IS {comment}"
    ));
    let new = catalog::find_relation(old.schema(), &old.name()).expect("made above");
    // The superuser's default privileges go first.
    let commands = ask_about(&new, query_of_grants, 1) + &grants;
    role::run_as(role::SUPERUSER, || sql::change_grants(&commands));
    new.oid()
}
