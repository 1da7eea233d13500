//! Lets larger clusters absorb the smaller ones that they overlap.

use std::cmp::Reverse;

use super::Cluster;
use crate::{Monitor, Result, TagId};

/// Sorts clusters by falling size. Then each in turn takes in the later ones that have at least half their tags in it,
/// and that `absorbs(host, guest's size, guest's other tags)` accepts.
///
/// Guests are compared with the host as it was before it took any. Otherwise one host could absorb all clusters.
pub(super) fn merge(
    mut clusters: Vec<Cluster>,
    tag_ids: usize,
    monitor: &dyn Monitor,
    mut absorbs: impl FnMut(&[TagId], usize, &[TagId]) -> bool,
) -> Result<Vec<Cluster>> {
    monitor.check(32 * (tag_ids + clusters.iter().map(|cluster| cluster.tags.len()).sum::<usize>()))?;
    clusters.sort_by_key(|cluster| Reverse(cluster.tags.len()));
    let mut holders = vec![Vec::new(); tag_ids];
    for (index, Cluster { tags, .. }) in clusters.iter_mut().enumerate() {
        tags.sort_unstable();
        tags.iter().for_each(|&tag| holders[tag as usize].push(index));
    }

    let (mut merged, mut is_gone) = (Vec::new(), vec![false; clusters.len()]);
    let mut shared = vec![0; clusters.len()];
    for (index, Cluster { label, tags: host }) in clusters.iter().enumerate() {
        monitor.check(0)?;
        if std::mem::replace(&mut is_gone[index], true) {
            continue;
        }
        let mut guests = Vec::new();
        for &tag in host {
            holders[tag as usize].retain(|&guest| !is_gone[guest]);
            for &guest in &holders[tag as usize] {
                if shared[guest] == 0 {
                    guests.push(guest);
                }
                shared[guest] += 1;
            }
        }
        let mut union = host.clone();
        for guest in guests {
            let tags = &clusters[guest].tags;
            if 2 * std::mem::take(&mut shared[guest]) >= tags.len() {
                let others: Vec<TagId> = tags.iter().copied().filter(|tag| host.binary_search(tag).is_err()).collect();
                if others.is_empty() || absorbs(host, tags.len(), &others) {
                    is_gone[guest] = true;
                    union.extend(others);
                }
            }
        }
        union.sort_unstable();
        union.dedup();
        merged.push(Cluster { label: *label, tags: union });
    }
    Ok(merged)
}
