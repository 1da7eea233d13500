//! Some keys, each in its scope, and the condition that finds their rows in a source.

use itertools::Itertools;

use super::{Dictionary, KeyType};
use crate::pg::{Cell, Key, Memory, Value};

/// If its type has no scope, any scope finds all its keys.
pub struct KeySet {
    pub key_type: KeyType,
    scopes: Option<Dictionary>,
    /// By the scope's id.
    keys: Vec<Vec<Value>>,
}

impl KeySet {
    pub fn new(key_type: KeyType) -> Self {
        Self { key_type, scopes: key_type.scope.map(Dictionary::new), keys: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Call `sort` before looking at the keys.
    pub fn insert(&mut self, scope: Option<Key>, key: Value) {
        let place = self.scopes.as_mut().zip(scope).map_or(0, |(scopes, scope)| scopes.intern(scope) as usize);
        if place == self.keys.len() {
            self.keys.push(Vec::new());
        }
        self.keys[place].push(key);
    }

    pub fn sort(&mut self) {
        for keys in &mut self.keys {
            keys.sort_unstable_by(|a, b| self.key_type.compare(a, b));
            keys.dedup_by(|a, b| self.key_type.compare(a, b).is_eq());
        }
    }

    /// Where a scope stands among the `groups`.
    pub fn place(&self, scope: Option<&Value>) -> Option<usize> {
        match &self.scopes {
            Some(scopes) => scopes.find(scopes.tag_type.borrow(scope?)).map(|id| id as usize),
            None => (!self.is_empty()).then_some(0),
        }
    }

    /// Each scope with its keys, which rise.
    pub fn groups(&self) -> impl Iterator<Item = (Option<&Value>, &[Value])> {
        (0..).zip(&self.keys).map(|(id, keys)| (self.scopes.as_ref().map(|scopes| scopes.value(id)), &keys[..]))
    }

    pub fn of(&self, scope: Option<&Value>) -> &[Value] {
        self.place(scope).map_or(&[], |place| &self.keys[place])
    }

    pub fn contains(&self, scope: Option<&Value>, key: Key) -> bool {
        self.of(scope).binary_search_by(|own| self.key_type.compare_keys(self.key_type.borrow(own), key)).is_ok()
    }

    /// A condition on `_source`, and its parameters. With users, other posts of these users and items may meet it too.
    pub(super) fn condition<'m>(&self, memory: &'m Memory, is_on_view: bool) -> (String, Vec<Cell<'m>>) {
        let KeyType { scope, user, item, .. } = self.key_type;
        let parts = || self.keys.iter().flatten().map(|key| self.key_type.split(self.key_type.borrow(key)));
        let (is_item, mut parameters) = (item.equals("item"), vec![item.key_array(memory, parts().map(|it| it.1))]);
        let mut tests = Vec::new();
        // A view that groups its rows takes no join inside, but does take this.
        if self.keys.len() == 1 || is_on_view {
            tests.push(format!("{is_item} ANY ($1)"));
        }
        if let Some(scope) = scope {
            let is_scope = scope.equals("scope");
            if let Ok((Some(only), _)) = self.groups().exactly_one() {
                parameters.push(scope.array(memory, [Some(only)]));
                tests.push(format!("{is_scope} ($2)[1]"));
            } else {
                parameters.push(scope.array(memory, self.groups().flat_map(|(scope, keys)| vec![scope; keys.len()])));
                tests.push(format!(
                    "EXISTS (SELECT FROM (SELECT unnest($1), unnest($2)) k (i, s) WHERE {is_item} i AND {is_scope} s)"
                ));
            }
        }
        if let Some(user) = user {
            parameters.push(user.key_array(memory, parts().filter_map(|it| it.0).dedup()));
            let or_null = if parts().any(|it| it.0.is_none()) { "OR user_key IS NULL" } else { "" };
            tests.push(format!("({} ANY (${}) {or_null})", user.equals("user_key"), parameters.len()));
        }
        (tests.join(" AND "), parameters)
    }
}
