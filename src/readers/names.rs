//! Looks up the names of tags, and the tags of names, with the caller's privileges and row security.

use super::Reader;
use crate::compute::Compute;
use crate::pg::text::quote_name;
use crate::pg::{Scratch, Tuple, Type, Value, role, sql, types};
use crate::source::Dictionary;
use crate::space::Naming;

/// Up to this many values are looked up one by one, under a plan that is kept. More get a plan of their own.
const FEW_VALUES: usize = 200;
/// Where each tenant has its own row for a name, this many are read before the scope's own tags narrow the search.
const MOST_NAMESAKES: usize = 32;

/// One of the two columns.
struct Side {
    /// SQL for it, in the table `t`.
    column: String,
    of: Type,
}

pub struct TagNames {
    table: String,
    key: Side,
    name: Side,
}

impl TagNames {
    pub fn open(naming: Naming, tag_type: Type) -> Self {
        // The two tables change their types in separate commands.
        naming.require_types(tag_type);
        // A plan that is kept does not check this again.
        role::require_schema_of(&naming.table);
        let side =
            |column: &str, of: Type| Side { column: format!("t.{}", quote_name(column)), of: of.unconstrained() };
        let [key, name] = naming.types();
        Self { table: naming.table.quoted(), key: side(&naming.key, key), name: side(&naming.name, name) }
    }

    /// For each value of one side, those of the other. `among` limits those, and otherwise a few are enough.
    fn look_up(
        &self,
        (from, to): (&Side, &Side),
        values: &[Option<Value>],
        among: Option<&[Value]>,
    ) -> Vec<Vec<Value>> {
        let (memory, table, mut places) = (Scratch::new(), &self.table, Dictionary::new(from.of));
        let ids: Vec<_> = values.iter().map(|value| Some(places.intern(from.of.borrow(value.as_ref()?)))).collect();
        let mut parameters = vec![from.of.array(&memory, (0..places.ids()).map(|id| places.get(id as _)))];
        let mut found = vec![Vec::new(); places.ids()];
        let visit = |row: Tuple| {
            if let Some((id, other)) =
                from.of.key(row.cell(0)).and_then(|key| places.find(key)).zip(to.of.key(row.cell(1)))
            {
                found[id as usize].push(to.of.own(other));
            }
        };
        let [given, wanted] = [from, to].map(|side| format!("{}::{}", side.column, side.of.name()));
        let select = format!("SELECT {given}, {wanted} FROM {table} t WHERE {}", from.of.equals(&from.column));
        if let Some(among) = among {
            parameters.push(to.of.array(&memory, among.iter().map(Some)));
            sql::query(&format!("{select} ANY ($1) AND {} ANY ($2)", to.of.equals(&to.column)), &parameters, visit);
        } else if places.ids() > FEW_VALUES {
            sql::query(&format!("{select} ANY ($1)"), &parameters, visit);
        } else {
            let each =
                format!("pg_catalog.unnest($1) k (given), LATERAL ({select} k.given LIMIT {MOST_NAMESAKES}) found");
            sql::repeated_query(&format!("SELECT found.* FROM {each}"), &parameters, visit);
        }
        ids.into_iter().map(|id| id.map(|id| found[id as usize].clone()).unwrap_or_default()).collect()
    }

    /// Each tag's name, as a value of type `text`. Of several, it takes the first in the order of bytes.
    pub fn of<'a>(&self, tag_type: Type, tags: impl Iterator<Item = &'a Value>) -> Vec<Option<Value>> {
        let keys: Vec<_> = tags.map(|tag| self.key.of.convert(&tag_type, tag_type.borrow(tag))).collect();
        let text = Type::plain(types::TEXT);
        let first = |names: Vec<Value>| names.into_iter().min_by(|a, b| text.compare(a, b));
        self.look_up((&self.key, &self.name), &keys, None).into_iter().map(first).collect()
    }

    /// The tag for each of these names, which are of type `text`. Of several with one name, it takes the scope's most used.
    pub fn tags(&self, reader: &Reader, names: &[Value]) -> Vec<Option<Value>> {
        let (tag_type, text, sides) = (reader.tag_type(), Type::plain(types::TEXT), (&self.name, &self.key));
        let names: Vec<_> = names.iter().map(|name| self.name.of.convert(&text, text.borrow(name))).collect();
        let mut found = self.look_up(sides, &names, None);
        if found.iter().any(|keys| keys.len() >= MOST_NAMESAKES) {
            let mut own = Vec::new();
            reader.tags.scan(&Compute::new(), |_, tag| own.extend(self.key.of.convert(&tag_type, tag)));
            found = self.look_up(sides, &names, Some(&own));
        }
        let most_used = |keys: Vec<Value>| {
            let mut tags: Vec<_> =
                keys.iter().filter_map(|key| tag_type.convert(&self.key.of, self.key.of.borrow(key))).collect();
            if tags.len() > 1 {
                tags.sort_unstable_by(|a, b| tag_type.compare(b, a));
                tags.sort_by_cached_key(|tag| reader.id_of(tag).map(|id| reader.stats().get(id).items));
            }
            tags.pop()
        };
        found.into_iter().map(most_used).collect()
    }
}
