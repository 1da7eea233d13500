//! Counts of users against sets of users, in a build and through a batch.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use proptest::prelude::{Strategy, prop, proptest};
use tagsim_core::{Change, Counts, Incidence, TagId, Unwatched, UserChange, companies, entries};

use crate::seeded;

const TAGS: TagId = 9;

/// By user and item.
type Posts = BTreeMap<(u8, u8), Vec<TagId>>;

fn posts(most: usize) -> impl Strategy<Value = Posts> {
    let tags = prop::collection::btree_set(0..TAGS, 0..5).prop_map(Vec::from_iter);
    prop::collection::btree_map((0..5_u8, 0..30_u8), tags, 0..most)
}

/// The users with both tags in one post. For a tag and itself, that is its `n`.
fn users_with(posts: &Posts, a: TagId, b: TagId) -> i64 {
    let with_both = posts.iter().filter(|(_, tags)| tags.contains(&a) && tags.contains(&b));
    with_both.map(|((user, _), _)| user).unique().count() as i64
}

fn of_user(posts: &Posts, user: u8) -> Vec<&[TagId]> {
    posts.range((user, 0)..=(user, u8::MAX)).map(|(_, tags)| &tags[..]).collect()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_user_counts_once(posts in posts(150)) {
        let (mut incidence, mut counts) = (Incidence::default(), Counts::new(TAGS as usize));
        (0..5).for_each(|user| incidence.push_user(&of_user(&posts, user)));
        counts.add(&incidence, &Unwatched).unwrap();
        for a in 0..TAGS {
            assert_eq!(i64::from(counts.items[a as usize]), users_with(&posts, a, a));
            let expected = (0..TAGS).map(|b| (b, users_with(&posts, a, b) as u32)).filter(|&(b, n)| b != a && n > 0);
            assert_eq!(entries(&counts.rows[a as usize]).collect_vec(), expected.collect_vec());
        }
    }

    #[test]
    fn the_changed_tags_of_the_other_posts_give_the_whole_change(before in posts(25), changed in posts(5)) {
        let after: Posts = before.clone().into_iter().chain(changed.clone()).collect();
        let mut sides = [Incidence::default(), Incidence::default()];
        for user in 0..5 {
            let mut change = UserChange::default();
            for (key, new) in changed.iter().filter(|(key, _)| key.0 == user) {
                change.replace(before.get(key).map_or(&[], |old| old), new);
            }
            let tags = change.tags();
            of_user(&after, user).iter().for_each(|post| change.note(post, |tag| tags.contains(&tag)));
            sides.iter_mut().zip(change.sides().unwrap()).for_each(|(side, posts)| side.push_user(&posts));
        }
        let difference = |a, b| Some(users_with(&after, a, b) - users_with(&before, a, b)).filter(|&it| it != 0);
        let items = (0..TAGS).filter_map(|a| Some((a, difference(a, a)?))).collect();
        let pairs = (0..TAGS).cartesian_product(0..TAGS).filter(|(a, b)| a != b);
        let pairs = pairs.filter_map(|(a, b)| Some(((a, b), difference(a, b)?))).collect();
        assert_eq!(Change::between(&sides[0], &sides[1], |_| true, &Unwatched).unwrap(), Change { items, pairs });
    }

    #[test]
    fn a_company_holds_each_tag_that_shares_a_post(posts in posts(25)) {
        let own = of_user(&posts, 0);
        let company = |tag| BTreeSet::from_iter(own.iter().filter(|it| it.contains(&tag)).copied().flatten().copied());
        let expected = (0..3).map(|tag| (tag, Vec::from_iter(company(tag)))).filter(|(_, others)| !others.is_empty());
        assert_eq!(companies(own.iter().copied(), |tag| tag < 3).into_iter().sorted().collect_vec(), expected.collect_vec());
    }
}
