//! Removes the feeds that a space no longer needs.

use super::{Caller, Links};
use crate::pg::{Oid, Problem, backend_local, role, transaction};
use crate::storage::Address;

backend_local! {
    static PUT_OFF: Vec<(Oid, Vec<Address>)> = Vec::new();
}

/// A feed that cannot be reached stays, with a warning, since a lost shard must not stop its own removal.
///
/// The worker puts this off until it holds no lock that the application could wait for.
pub fn close_feeds<'a>(owner: Oid, caller: Caller, addresses: impl Iterator<Item = &'a Address>) {
    let addresses: Vec<_> = addresses.cloned().collect();
    match caller {
        _ if addresses.is_empty() => {}
        Caller::Worker => PUT_OFF.with(|put_off| put_off.push((owner, addresses))),
        Caller::User => close(owner, caller, &addresses),
    }
}

/// For the worker, between transactions.
pub fn close_put_off_feeds() {
    for (owner, addresses) in PUT_OFF.take() {
        drop(transaction::standalone(|| role::run_as(owner, || close(owner, Caller::Worker, &addresses))));
    }
}

fn close(owner: Oid, caller: Caller, addresses: &[Address]) {
    let drop_feed = |address: &Address| {
        let feed = format!("to_regclass({}) feed WHERE feed IS NOT NULL", address.feed());
        format!("SET lock_timeout = '100ms'; SELECT count(tagsim.drop_space(feed)::text) FROM {feed}")
    };
    let requests: Vec<_> = addresses.iter().map(|address| (address, drop_feed(address))).collect();
    for (address, answer) in addresses.iter().zip(Links::with(owner, caller, |links| links.ask_each(&requests))) {
        if let Err(problem) = answer {
            Problem::new(problem.code, format!("could not remove the feed from {address}"))
                .detail(problem.message)
                .hint(format!("If that shard has left, run SELECT tagsim.drop_space({}) on it.", address.feed()))
                .warn();
        }
    }
}
