//! Turns changed posts into a change of the counts of users, with one scan of each of those users' posts.

use tagsim_core::{Incidence, TagId, UserChange, companies};

use super::entering;
use super::update::Update;
use crate::compute::STEPS_IN_A_ROW;
use crate::pg::{Key, OrRaise, Value};
use crate::source::{KeyType, UserRuns};

/// A scan gives the sum of each post's weights. A post with any weight counts, but only with its changed tags.
const CHANGED: u32 = 1;
/// The weight of a changed tag whose carriers are kept. Those need all tags of its posts, which this makes easy to tell.
const CARRIED: u32 = u32::MAX;

pub struct ChangedUsers {
    key_type: KeyType,
    runs: UserRuns,
    /// Each with the key of one of the user's posts.
    users: Vec<(Value, UserChange)>,
}

impl ChangedUsers {
    pub fn new(key_type: KeyType) -> Self {
        Self { key_type, runs: UserRuns::new(key_type), users: Vec::new() }
    }

    /// Keys must rise.
    pub fn replace(&mut self, key: Key, old: &[TagId], new: &[TagId]) {
        if !self.runs.continues(key) {
            self.users.push((self.key_type.own(key), UserChange::default()));
        }
        self.users.last_mut().expect("added above").1.replace(old, new);
    }

    /// The users' posts before and after, as far as they matter. It also brings the carriers up to date.
    ///
    /// The item store must hold the change already, and the model not yet.
    pub fn into_sides(self, update: &mut Update) -> [Incidence; 2] {
        let Update { storage, compute, loaded, .. } = update;
        let (mut weights, mut cursor) = (vec![0; loaded.dictionary.ids()], storage.items.cursor());
        let mut incidences = [Incidence::default(), Incidence::default()];
        for (key, mut change) in self.users {
            compute.step(STEPS_IN_A_ROW);
            let tags = change.tags();
            for &tag in &tags {
                weights[tag as usize] = if entering::is_kept(&loaded.model, tag) { CARRIED } else { CHANGED };
            }
            let (user, _) = self.key_type.split(self.key_type.borrow(&key));
            storage.items.scan_user(user, &weights, &mut cursor, |post, weight| {
                compute.step(1);
                change.note(post, |tag| weight >= CARRIED.into() || weights[tag as usize] > 0);
            });

            let sides = change.sides().or_raise();
            let is_carried = |tag: TagId| weights[tag as usize] == CARRIED;
            let [old, new] = sides.each_ref().map(|posts| companies(posts.iter().copied(), is_carried));
            old.iter().for_each(|company| loaded.carriers.remove_company(company));
            new.iter().for_each(|company| loaded.carriers.add_company(company));
            tags.iter().filter(|&&tag| !is_carried(tag)).for_each(|&tag| loaded.carriers.forget(tag));
            incidences.iter_mut().zip(&sides).for_each(|(incidence, posts)| incidence.push_user(posts));
            tags.iter().for_each(|&tag| weights[tag as usize] = 0);
        }
        incidences
    }
}
