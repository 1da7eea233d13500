//! Fits a space's tables to a source whose columns, or their types, have changed.
//!
//! A table that only needs other types is altered, and so stays in any publication. One that needs other columns is made
//! anew. The definition names the tables, so it must have been dropped.

use itertools::Itertools;

use super::layout::{self, column_definitions};
use super::{Contents, StateTable};
use crate::pg::lock::{self, Mode};
use crate::pg::{Class, OrRaise, Type, transaction};
use crate::source::KeyType;
use crate::space::{Binding, Space, SpaceId, column_type, ddl};

/// With the items, these hold all that a build stores.
const MATRIX: [&str; 5] = ["tags", "names", "stats", "counts", "scopes"];

fn tables(id: SpaceId, parts: &[&str]) -> Vec<Class> {
    parts.iter().filter_map(|part| id.find(part)).collect()
}

/// Runs `TRUNCATE` or `DROP TABLE`.
fn remove(command: &str, space: &Space, parts: &[&str]) {
    let tables = tables(space.id, parts);
    lock_exclusively(tables.clone());
    // As the owner, here and below, because that runs whatever the owner has hung on the tables.
    ddl::run_as(space.owner, &format!("{command} {}", tables.iter().map(Class::quoted).join(", ")));
}

/// Each column comes with its new definition. `using` may be empty.
fn retype(space: &Space, part: &str, columns: &[(&str, &String)], using: &str) {
    let Some(table) = space.id.find(part) else { return };
    let steps = columns.iter().map(|(name, definition)| format!("ALTER {name} TYPE {definition} {using}")).join(", ");
    ddl::run_as(space.owner, &format!("ALTER TABLE {} {steps}", table.quoted()));
}

/// Whether two types tell values apart and order them in the same way.
fn agree(old: Type, new: Type) -> bool {
    let are_plain = old.needs_no_backend() && new.needs_no_backend() && old.shares_keys_with(&new);
    are_plain || old.unconstrained().is_same(&new.unconstrained())
}

fn stored_types(id: SpaceId) -> (Type, Option<Type>) {
    (column_type(&id.get("tags"), 1).or_raise(), id.find("scopes").map(|table| column_type(&table, 1).or_raise()))
}

/// Whether the tags and the scopes are stored under these types.
pub fn has_types_of(id: SpaceId, binding: &Binding) -> bool {
    let (tag, scope) = stored_types(id);
    tag.is_same(&binding.tag()) && scope.zip(binding.types.scope).is_none_or(|(old, new)| old.is_same(&new))
}

/// The cosine table, which its readers lock first, and all that `retype_matrix` and `replace_matrix` change.
pub fn matrix(space: &Space) -> Vec<Class> {
    [vec![Class::get(space.table)], tables(space.id, &MATRIX), tables(space.id, &["items", "changes"])].concat()
}

/// What `fit_items` and `fit_queue` change.
pub fn key_tables(space: &Space) -> Vec<Class> {
    tables(space.id, &["items", "queue"])
}

pub fn lock_exclusively(relations: Vec<Class>) {
    lock::politely(&relations.iter().map(|it| (it.oid(), Mode::Exclusive)).unique().collect_vec());
}

/// Converts the stored tags and scopes, and returns whether they still mean the same. If they cannot be converted, the
/// lists are empty until the rebuild. The cosine table must not read the tables meanwhile.
pub fn retype_matrix(space: &Space, binding: &Binding) -> bool {
    let (old_tag, old_scope) = stored_types(space.id);
    // A longer varchar would rewrite the arrays, which old snapshots then see as empty. So those get no length.
    let ([tag, _], [_, tags]) =
        (column_definitions(binding.tag()), column_definitions(binding.tag().without_modifier()));
    let [_, names] = column_definitions(binding.tag().unconstrained());
    let retype_all = |using| {
        retype(space, "tags", &[("tag", &tag), ("similar_tags", &tags)], using);
        retype(space, "names", &[("tags", &names)], using);
        retype(space, "changes", &[("tags", &tags)], using);
        if let Some([scope, _]) = binding.types.scope.map(column_definitions) {
            retype(space, "scopes", &[("scope", &scope)], using);
        }
    };
    if transaction::attempt(|| retype_all("")).is_ok() {
        return agree(old_tag, binding.tag()) && old_scope.zip(binding.types.scope).is_none_or(|(a, b)| agree(a, b));
    }
    remove("TRUNCATE", space, &[&MATRIX[..], &["items", "changes"]].concat());
    retype_all("USING NULL");
    StateTable::change(space.id, |state| state.contents = Contents::default());
    false
}

/// For a space that gains or loses its scopes. The cosine table must have been dropped.
pub fn replace_matrix(space: &Space, binding: &Binding) {
    // A subscriber hears of a TRUNCATE, but not of a drop.
    ["TRUNCATE", "DROP TABLE"].into_iter().for_each(|command| remove(command, space, &MATRIX));
    layout::create_matrix(space.id, binding);
    StateTable::change(space.id, |state| state.contents = Contents::default());
}

/// Empties the item store if its keys are of another kind now, and returns whether they are as before.
pub fn fit_items(space: &Space, new: KeyType) -> bool {
    let (id, table) = (space.id, space.id.get("items"));
    let element = |name| Type::of(&table.column(name)?).element();
    if element("up_to").is_some_and(|item| KeyType::new(new.scope, element("up_to_user"), item).is_same(&new))
        && table.column("scope").is_some() == new.scope.is_some()
    {
        return true;
    }
    remove("TRUNCATE", space, &["items"]);
    if has_columns(&table, [("scope", new.scope), ("users", new.user)]) {
        let ([_, items], users) = (column_definitions(new.item), new.user.map(column_definitions));
        let users = users.iter().flat_map(|[_, users]| [("up_to_user", users), ("users", users)]);
        retype(
            space,
            "items",
            &[("up_to", &items), ("items", &items)].into_iter().chain(users).collect_vec(),
            "USING NULL",
        );
        ddl::run_as(space.owner, &format!("ALTER TABLE tagsim.{id}_items ALTER items SET STORAGE EXTERNAL"));
    } else {
        remove("DROP TABLE", space, &["items"]);
        layout::create_items(id, new);
    }
    false
}

/// Empties the queue, and gives it these keys. Keep the source's writers out first.
pub fn fit_queue(space: &Space, new: KeyType) {
    let columns = [("scope", new.scope), ("user_key", new.user)];
    remove("TRUNCATE", space, &["queue"]);
    if has_columns(&space.id.get("queue"), columns) {
        let all = columns.into_iter().chain([("item", Some(new.item))]);
        let all = all.filter_map(|(name, of)| Some((name, column_definitions(of?)))).collect_vec();
        retype(
            space,
            "queue",
            &all.iter().map(|(name, [definition, _])| (*name, definition)).collect_vec(),
            "USING NULL",
        );
    } else {
        remove("DROP TABLE", space, &["queue"]);
        layout::create_queue(space.id, new);
    }
}

/// Whether the table has just those of the columns that come with a type.
fn has_columns(table: &Class, columns: [(&str, Option<Type>); 2]) -> bool {
    columns.iter().all(|(name, of)| table.column(name).is_some() == of.is_some())
}
