//! Finds the scopes and the users under which an item is stored, for a write that names only the item.
//!
//! The item store is ordered by scope and user, so this index is made from one scan of it, and then kept in memory. It
//! holds hashes, and forgets nothing. So it may name too much, which costs a look but changes no count.

use std::collections::BTreeSet;

use foldhash::fast::RandomState;

use crate::compute::Compute;
use crate::pg::{Key, Value};
use crate::source::{KeySet, KeyType, UserRuns};
use crate::storage::{State, Storage};

pub struct Whereabouts {
    key_type: KeyType,
    hasher: RandomState,
    /// Each is a scope and a user.
    places: Vec<[Option<Value>; 2]>,
    /// An item's hash and one of its places, in order: as the scan found them, and since then.
    scanned: Vec<(u32, u32)>,
    added: BTreeSet<(u32, u32)>,
}

impl Whereabouts {
    pub fn scan(storage: &Storage, state: &State, compute: &Compute) -> Self {
        let (key_type, hasher) = (storage.queue.key_type, RandomState::default());
        let mut this = Self { key_type, hasher, places: Vec::new(), scanned: Vec::new(), added: BTreeSet::new() };
        for scope in storage.scopes.all(state) {
            storage.scopes.enter(&scope);
            let (mut users, mut place) = (UserRuns::new(key_type), None);
            storage.items.scan(scope.contents.tag_ids as usize, |post| {
                compute.step(1);
                let key = key_type.borrow(&post.key);
                let ((user, item), is_other_user) =
                    (key_type.split(key), !users.continues(key) && key_type.user.is_some());
                place.take_if(|_| is_other_user);
                let place = *place.get_or_insert_with(|| this.add_place(scope.value.as_ref(), user));
                this.scanned.push((this.hash(item), place));
            });
        }
        this.scanned.sort_unstable();
        this
    }

    fn hash(&self, item: Key) -> u32 {
        self.key_type.item.hash_any(item, &self.hasher) as u32
    }

    fn add_place(&mut self, scope: Option<&Value>, user: Option<Key>) -> u32 {
        self.places.push([scope.cloned(), self.key_type.user.zip(user).map(|(of, user)| of.own(user))]);
        self.places.len() as u32 - 1
    }

    /// The scope and the user of each place of an item, in one scope or in any.
    fn find(&self, scope: Option<&Value>, item: Key) -> impl Iterator<Item = (Option<Key<'_>>, Option<Key<'_>>)> {
        let (hash, KeyType { scope: scope_type, user: user_type, .. }) = (self.hash(item), self.key_type);
        let scanned = &self.scanned[self.scanned.partition_point(|entry| entry.0 < hash)..];
        let entries =
            scanned.iter().take_while(move |it| it.0 == hash).chain(self.added.range((hash, 0)..=(hash, u32::MAX)));
        let places = entries.map(move |&(_, place)| {
            let [scope, user] = &self.places[place as usize];
            let scope = scope_type.zip(scope.as_ref()).map(|(of, scope)| of.borrow(scope));
            (scope, user_type.zip(user.as_ref()).map(|(of, user)| of.borrow(user)))
        });
        places.filter(move |(found, _)| scope_type.zip(scope.zip(*found)).is_none_or(|(of, (a, b))| of.equal(a, b)))
    }

    /// Notes a key that is being stored.
    pub fn add(&mut self, scope: Option<&Value>, key: Key) {
        let (user, item) = self.key_type.split(key);
        if !self.find(scope, item).any(|(_, known)| self.key_type.compare_users(known, user).is_eq()) {
            let place = self.add_place(scope, user);
            self.added.insert((self.hash(item), place));
        }
    }

    /// Adds the keys under which these items may be stored.
    pub fn add_keys_of(&self, items: &KeySet, keys: &mut KeySet) {
        for (scope, items) in items.groups() {
            for item in items.iter().map(|item| self.key_type.item.borrow(item)) {
                self.find(scope, item)
                    .for_each(|(scope, user)| keys.insert(scope, self.key_type.own_joined(user, item)));
            }
        }
    }
}
