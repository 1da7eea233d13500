//! The connections that keep working through the faults.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use postgres::{Client, Error, NoTls, SimpleQueryMessage};

use super::faults::Faults;
use crate::harness::{Cluster, READING, STRATEGIES, call};

pub const ITEMS: i32 = 4000;
pub const TAGS: i32 = 600;

#[derive(Clone, Copy, Debug)]
pub enum Job {
    /// Writers share items and tags, but change only their own rows, so they cannot deadlock among themselves.
    Write(u32),
    Read,
    Maintain,
}

#[derive(Default)]
pub struct Tally(Mutex<BTreeMap<&'static str, u64>>);

impl Tally {
    fn add(&self, what: &'static str, number: u64) {
        *self.0.lock().unwrap().entry(what).or_default() += number;
    }

    /// Two cells of a table's row.
    pub fn writes(&self) -> String {
        let counts = self.0.lock().unwrap();
        ["commits", "rows written"].map(|what| counts.get(what).unwrap_or(&0).to_string()).join(" | ")
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.lock().unwrap().iter().try_for_each(|(what, number)| writeln!(formatter, "{number:>8} {what}"))
    }
}

impl Job {
    /// Works until told to stop, and panics at an error that no fault explains.
    pub fn run(self, cluster: &Cluster, mut rng: Rng, faults: &Faults, tally: &Tally, stop: &AtomicBool) {
        let (name, longest_pause) = match self {
            Self::Write(_) => ("writer", 20),
            Self::Read => ("reader", 50),
            Self::Maintain => ("maintainer", 400),
        };
        while !stop.load(SeqCst) {
            let opened = faults.epoch();
            let client = cluster.config("postgres").connect(NoTls);
            // Faults pick their victims by name, so none comes before the pid is known.
            let named = client.and_then(|mut client| {
                let pid: i32 = client.query_one("SELECT pg_backend_pid()", &[])?.get(0);
                Ok((client, pid))
            });
            let Ok((mut client, pid)) = named else {
                sleep(Duration::from_millis(50));
                continue;
            };
            let mut outcome = client.batch_execute(&format!("SET application_name = {name}"));
            while !stop.load(SeqCst) {
                if let Err(error) = outcome {
                    assert!(faults.explain(&error, pid, opened), "no fault explains this error of a {name}: {error:?}");
                    tally.add("statements that a fault ended", 1);
                    if error.code().is_none_or(|code| code.code() != "57014") {
                        break;
                    }
                    outcome = client.batch_execute("ROLLBACK");
                    continue;
                }
                sleep(Duration::from_millis(rng.u64(..longest_pause)));
                outcome = self.step(&mut client, &mut rng, tally);
            }
        }
    }

    fn step(self, client: &mut Client, rng: &mut Rng, tally: &Tally) -> Result<(), Error> {
        let space = rng.choice(["cosines", "by_hand"]).unwrap();
        match self {
            Self::Write(writer) => return write(client, writer, rng, tally),
            Self::Read => {
                client.batch_execute(&call(rng.choice(READING).unwrap(), space))?;
                tally.add("reads", 1);
            }
            Self::Maintain => {
                let refresh = format!("refresh($, '{}')", rng.choice(STRATEGIES).unwrap());
                let (what, function) = match rng.u32(..8) {
                    0 => ("rebuilds", "rebuild($)"),
                    1 => ("runs of verify", "verify($)"),
                    _ => ("refreshes", refresh.as_str()),
                };
                let answer = client.simple_query(&call(function, space))?;
                let has_rows = answer.iter().any(|message| matches!(message, SimpleQueryMessage::Row(_)));
                assert!(!(function == "verify($)" && has_rows), "verify found problems in {space}: {answer:?}");
                tally.add(what, 1);
            }
        }
        Ok(())
    }
}

/// One transaction that replaces the writer's tags of some items, or moves them, so that the table keeps its size.
fn write(client: &mut Client, writer: u32, rng: &mut Rng, tally: &Tally) -> Result<(), Error> {
    let (first, items) = (rng.i32(0..ITEMS - 50), if rng.u32(..50) == 0 { 50 } else { 1 });
    let (last, mut tag) =
        (first + items - 1, || format!("'t' || floor({TAGS} * ({} + random() / 2) ^ 2)", rng.f64() / 2.0));
    let mine = format!("WHERE writer = {writer} AND item BETWEEN {first} AND {last}");
    let replace = format!(
        "DELETE FROM annotations {mine};
         INSERT INTO annotations SELECT item, {}, {writer} FROM generate_series({first}, {last}) item, generate_series(1, 2)",
        tag()
    );
    let retag = format!("UPDATE annotations SET tag = {} {mine}", tag());
    let (change, commits) = match rng.u32(..10) {
        0 => (format!("BEGIN; {replace}; ROLLBACK"), false),
        1 => (format!("UPDATE annotations SET item = {} + item - {first} {mine}", rng.i32(0..ITEMS - 50)), true),
        2 | 3 => (retag, true),
        _ => (replace, true),
    };
    let answer = client.simple_query(&change)?;
    let rows =
        answer.iter().map(|message| if let SimpleQueryMessage::CommandComplete(rows) = message { *rows } else { 0 });
    tally.add(if commits { "commits" } else { "rollbacks" }, 1);
    tally.add("rows written", if commits { rows.sum() } else { 0 });
    Ok(())
}
