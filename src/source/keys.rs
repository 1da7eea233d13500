//! The key of what is counted: an item, or with users a post.
//!
//! In memory, a post's user and item are joined into one `Key`, so that sorting and merging need not know of them. Its
//! word is the user's, and its bytes are the item's word, the length of the user's bytes, those, and the item's.

use std::cmp::Ordering;

use crate::pg::{Class, Key, Problem, Type, Value, types};

const HEAD: usize = 12;
/// In place of a length.
const NULL_USER: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct KeyType {
    /// Keys are distinct across scopes, but do not hold theirs.
    pub scope: Option<Type>,
    pub user: Option<Type>,
    pub item: Type,
    /// Owns the keys.
    holder: Type,
}

impl KeyType {
    pub fn new(scope: Option<Type>, user: Option<Type>, item: Type) -> Self {
        Self { scope, user, item, holder: if user.is_some() { Type::plain(types::BYTEA) } else { item } }
    }

    /// From the columns of `_source` or `_queue`.
    pub fn of(relation: &Class) -> Result<Self, Problem> {
        let find = |name| relation.column(name).map(|column| Type::of(&column).for_keys());
        Ok(Self::new(find("scope"), find("user_key"), find("item").ok_or_else(|| Problem::altered(relation))?))
    }

    /// Where the user stands in those, after two columns and any scope.
    pub fn user_column(&self) -> usize {
        2 + usize::from(self.scope.is_some())
    }

    pub fn without_user(&self) -> Self {
        Self::new(self.scope, None, self.item)
    }

    pub fn without_scope(&self) -> Self {
        Self { scope: None, ..*self }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let parts = |it: &Self| [it.scope, it.user, Some(it.item)];
        parts(self).into_iter().zip(parts(other)).all(|pair| match pair {
            (Some(a), Some(b)) => a.is_same(&b),
            (a, b) => a.is_none() && b.is_none(),
        })
    }

    pub fn needs_no_backend(&self) -> bool {
        self.item.needs_no_backend() && self.user.is_none_or(|user| user.needs_no_backend())
    }

    /// Without users, it is the item's own key.
    #[inline(always)]
    pub fn join<'a>(&self, user: Option<Key>, item: Key<'a>, buffer: &'a mut Vec<u8>) -> Key<'a> {
        if self.user.is_none() {
            return item;
        }
        let mut head = [0; HEAD];
        head[..8].copy_from_slice(&item.word.to_le_bytes());
        head[8..].copy_from_slice(&user.map_or(NULL_USER, |user| user.bytes.len() as u32).to_le_bytes());
        buffer.clear();
        buffer.extend_from_slice(&head);
        for bytes in [user.map_or(&[][..], |user| user.bytes), item.bytes] {
            if !bytes.is_empty() {
                buffer.extend_from_slice(bytes);
            }
        }
        Key { word: user.map_or(i64::MAX, |user| user.word), bytes: buffer }
    }

    pub fn own_joined(&self, user: Option<Key>, item: Key) -> Value {
        self.own(self.join(user, item, &mut Vec::new()))
    }

    /// The user, unless that is null or there are none, and the item.
    #[inline(always)]
    pub fn split<'a>(&self, key: Key<'a>) -> (Option<Key<'a>>, Key<'a>) {
        if self.user.is_none() {
            return (None, key);
        }
        let (word, rest) = key.bytes.split_first_chunk().expect("a joined key has a head");
        let (length, rest) = rest.split_first_chunk().expect("a joined key has a head");
        let length = Some(u32::from_le_bytes(*length)).filter(|&length| length != NULL_USER);
        let (user, item) = rest.split_at(length.unwrap_or(0) as usize);
        (length.map(|_| Key { word: key.word, bytes: user }), Key { word: i64::from_le_bytes(*word), bytes: item })
    }

    #[inline]
    pub fn own(&self, key: Key) -> Value {
        self.holder.own(key)
    }

    #[inline]
    pub fn borrow<'a>(&self, value: &'a Value) -> Key<'a> {
        self.holder.borrow(value)
    }

    /// Two numbers whose order, where they differ, is that of the keys.
    #[inline(always)]
    pub fn words(&self, key: Key) -> [i64; 2] {
        let Some(user_type) = self.user else { return [if self.item.needs_no_backend() { key.word } else { 0 }, 0] };
        let (user, item) = self.split(key);
        // The item's word counts only among keys that are sure to have the same user. The highest is also the null user's.
        let tells_user = user.is_none_or(|user| user_type.is_told_by_word(user)) && key.word < i64::MAX;
        let first = if user_type.needs_no_backend() { key.word } else { 0 };
        [first, if tells_user && self.item.needs_no_backend() { item.word } else { 0 }]
    }

    /// The null user comes last, as in an array of PostgreSQL's.
    #[inline(always)]
    pub fn compare_users(&self, a: Option<Key>, b: Option<Key>) -> Ordering {
        match (self.user, a, b) {
            (Some(user), Some(a), Some(b)) => user.compare_keys(a, b),
            _ => a.is_none().cmp(&b.is_none()),
        }
    }

    #[inline(always)]
    pub fn compare_keys(&self, a: Key, b: Key) -> Ordering {
        if self.user.is_none() {
            return self.item.compare_keys(a, b);
        }
        let (a, b) = (self.split(a), self.split(b));
        self.compare_users(a.0, b.0).then_with(|| self.item.compare_keys(a.1, b.1))
    }

    #[inline(always)]
    pub fn equal_keys(&self, a: Key, b: Key) -> bool {
        a == b || (!self.needs_no_backend() && self.compare_keys(a, b).is_eq())
    }

    #[inline]
    pub fn compare(&self, a: &Value, b: &Value) -> Ordering {
        if self.user.is_none() { self.item.compare(a, b) } else { self.compare_keys(self.borrow(a), self.borrow(b)) }
    }

    pub fn show(&self, value: &Value) -> String {
        let (user, item) = self.split(self.borrow(value));
        let show = |of: Type, key| of.show(&of.own(key));
        let user = self.user.map(|of| format!(" of user {}", user.map_or("NULL".into(), |user| show(of, user))));
        show(self.item, item) + &user.unwrap_or_default()
    }
}

/// Follows rising keys, to tell where one user's posts end.
pub struct UserRuns {
    key_type: KeyType,
    /// The word and the bytes of a key of the present user.
    first: Option<(i64, Vec<u8>)>,
}

impl UserRuns {
    pub fn new(key_type: KeyType) -> Self {
        Self { key_type, first: None }
    }

    /// Whether this key has the user of the one before. Without users, none has.
    #[inline(always)]
    pub fn continues(&mut self, key: Key) -> bool {
        let Self { key_type, first } = self;
        if key_type.user.is_none() {
            return false;
        }
        let user = key_type.split(key).0;
        if let Some((word, bytes)) = first
            && key_type.compare_users(key_type.split(Key { word: *word, bytes }).0, user).is_eq()
        {
            return true;
        }
        let (word, bytes) = first.get_or_insert_default();
        *word = key.word;
        key.bytes.clone_into(bytes);
        false
    }
}
