//! The arguments and options that say what a space reads: its source's columns, and its tags' names.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::pg::{Call, Oid, Problem, Scratch, sql};
use crate::space::{Binding, Columns, Naming, Space};

/// Takes a key that is no stored option out of the changes.
pub fn take<T: DeserializeOwned>(changes: &mut Map<String, Value>, name: &str, hint: &str) -> Option<T> {
    changes.remove(name).map(|value| {
        serde_json::from_value(value).unwrap_or_else(|error| {
            Problem::invalid(format!("cannot set option \"{name}\": {error}")).hint(hint).raise()
        })
    })
}

/// From the arguments of `create_space`.
pub fn given(call: &Call) -> (Binding, Option<Naming>) {
    // Before ALTER EXTENSION UPDATE there are no such arguments.
    let is_updated = call.has("names");
    let optional = |name| is_updated.then(|| call.argument(name).string()).flatten();
    let [item, tag] = ["item_column", "tag_column"].map(|name| call.required_string(name));
    let columns = Columns { item, tag, scope: optional("scope_column"), user: optional("user_column") };
    let (binding, names) = (Binding::new(call.required("source"), columns), is_updated.then(|| call.get("names")));
    let naming = Naming::new(names.flatten(), optional("names_key"), optional("names_column"), binding.tag());
    (binding, naming)
}

/// The keys of `alter_space` that name any of this. An inner `None` is a null, which takes the option away.
#[derive(Clone)]
pub struct Changes {
    source: Option<Oid>,
    item: Option<String>,
    tag: Option<String>,
    scope: Option<Option<String>>,
    user: Option<Option<String>>,
    names: Option<Option<Oid>>,
    key: Option<Option<String>>,
    name: Option<Option<String>>,
}

fn relation(name: String) -> Option<Oid> {
    let query = "SELECT $1::pg_catalog.regclass";
    sql::catalog(query, &[Scratch::new().text(&name)], |row| row.cell(0).get()).pop().flatten()
}

impl Changes {
    /// Call it under the user's own search path.
    pub fn take(changes: &mut Map<String, Value>) -> Self {
        let [source, item, tag] =
            ["source", "item_column", "tag_column"].map(|key| take(changes, key, "Give its name as a string."));
        let [scope, user, names, key, name] = ["scope_column", "user_column", "names", "names_key", "names_column"]
            .map(|key| take::<Option<String>>(changes, key, "Give its name as a string, or null for none."));
        let (source, names) = (source.and_then(relation), names.map(|names| names.and_then(relation)));
        Self { source, item, tag, scope, user, names, key, name }
    }

    /// `None` if they name neither the source nor any column of it.
    pub fn binding(&self, space: &Space) -> Option<Binding> {
        let Self { item, tag, scope, user, .. } = self.clone();
        if self.source.is_none() && item.is_none() && tag.is_none() && scope.is_none() && user.is_none() {
            return None;
        }
        let (source, old) = space.source().unwrap_or_else(|| Problem::damaged("it has lost its source").raise());
        let (item, tag) = (item.unwrap_or(old.item), tag.unwrap_or(old.tag));
        let columns = Columns { item, tag, scope: scope.unwrap_or(old.scope), user: user.unwrap_or(old.user) };
        Some(Binding::new(self.source.unwrap_or(source.oid()), columns))
    }

    /// `None` if the names stay as they are. With a new `binding`, they must suit that too.
    pub fn naming(&self, space: &Space, binding: Option<&Binding>) -> Option<Option<Naming>> {
        let Self { key, name, .. } = self.clone();
        if self.names.is_none() && key.is_none() && name.is_none() && binding.is_none() {
            return None;
        }
        let old = Naming::of(space.id).filter(|_| self.names != Some(None));
        let table = self.names.unwrap_or(old.as_ref().map(|old| old.table.oid()));
        let (old_key, old_name) = old.map(|old| (old.key, old.name)).unzip();
        let tag_type = binding.map_or_else(|| space.tag_type(), Binding::tag);
        Some(Naming::new(table, key.unwrap_or(old_key), name.unwrap_or(old_name), tag_type))
    }
}
