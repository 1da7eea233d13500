//! The connections that keep working through the faults.

use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use postgres::error::SqlState;
use postgres::{Client, Error, NoTls, SimpleQueryMessage};

use super::excuses::Backend;
use super::migrations::migrate;
use super::site::{LARGE, Site};
use super::writes::{write, write_large};
use crate::harness::{READING, STRATEGIES, Spec, call};

#[derive(Clone, Copy, Debug)]
pub enum Job {
    /// Writers share items and tags, but change only their own rows, so they cannot deadlock among themselves.
    Write(u32),
    /// Seldom enough to leave the large space's worker some idle time.
    WriteLarge,
    Read,
    Maintain,
    Migrate,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Direct,
    Pooled,
}

impl Job {
    /// The application name, and the longest pause between two steps in milliseconds.
    fn habits(self) -> (&'static str, u64) {
        match self {
            Self::Write(_) => ("writer", 40),
            Self::WriteLarge => ("writer", 1500),
            Self::Read => ("reader", 200),
            Self::Maintain => ("maintainer", 800),
            Self::Migrate => ("migrator", 800),
        }
    }

    /// Works until the site stops, and panics at an error that no fault explains.
    pub fn run(self, route: Route, site: &Site, mut rng: Rng) {
        let (name, longest_pause) = self.habits();
        while !site.is_stopped() {
            let opened = site.excuses.epoch();
            let (mut client, backend) = match self.connect(route, site) {
                Ok(connection) => connection,
                Err(error) => {
                    assert!(site.excuses.had_outage_since(opened), "a {name} could not connect: {error:?}");
                    sleep(Duration::from_millis(50));
                    continue;
                }
            };
            // Faults pick their victims by name, so none comes before the pid is known.
            let mut outcome = match route {
                Route::Direct => client.batch_execute(&format!("SET application_name = {name}")),
                Route::Pooled => Ok(()),
            };
            loop {
                if let Err(error) = outcome {
                    let is_explained = site.excuses.explain(&error, backend, opened);
                    assert!(is_explained, "no fault explains this error of a {name}: {error:?}");
                    site.tally.add("statements that a fault ended", 1);
                    if error.code() != Some(&SqlState::QUERY_CANCELED) {
                        // The pooler accepts connections while the server is down, so this would spin.
                        sleep(Duration::from_millis(50));
                        break;
                    }
                    outcome = client.batch_execute("ROLLBACK");
                    continue;
                }
                if site.is_stopped() {
                    return;
                }
                outcome = self.step(&mut client, site, &mut rng);
                if outcome.is_ok() {
                    site.tally.add("steps through the pooler", (route == Route::Pooled).into());
                    sleep(Duration::from_millis(rng.u64(..longest_pause)));
                }
            }
        }
    }

    fn connect(self, route: Route, site: &Site) -> Result<(Client, Backend), Error> {
        if route == Route::Pooled {
            return Ok((site.pooler.config().connect(NoTls)?, Backend::Pooled));
        }
        let database = if matches!(self, Self::WriteLarge) { LARGE } else { "postgres" };
        let mut client = site.db.cluster.config(database).connect(NoTls)?;
        let pid = client.query_one("SELECT pg_backend_pid()", &[])?.get(0);
        Ok((client, Backend::Own(pid)))
    }

    fn step(self, client: &mut Client, site: &Site, rng: &mut Rng) -> Result<(), Error> {
        let Spec { name: space, scope, .. } = rng.choice(&site.spaces).unwrap().spec;
        let (what, function) = match (self, rng.u32(..8)) {
            (Self::Write(writer), _) => return write(client, writer, rng, &site.tally),
            (Self::WriteLarge, _) => return write_large(client, rng, &site.tally),
            (Self::Migrate, _) => return migrate(client, site, rng),
            (Self::Read, _) if scope.is_some() => {
                ("reads", format!("{}, scope => '1')", rng.choice(READING).unwrap().strip_suffix(')').unwrap()))
            }
            (Self::Read, _) => ("reads", rng.choice(READING).unwrap().to_string()),
            (Self::Maintain, 0) => ("rebuilds", "rebuild($)".into()),
            (Self::Maintain, 1 | 2) => return verify(client, site, space),
            (Self::Maintain, _) => ("refreshes", format!("refresh($, '{}')", rng.choice(STRATEGIES).unwrap())),
        };
        client.batch_execute(&call(&function, space))?;
        site.tally.add(what, 1);
        Ok(())
    }
}

/// Beside a migration it only has to succeed, since its snapshot may be older than the source's definition.
fn verify(client: &mut Client, site: &Site, space: &str) -> Result<(), Error> {
    let schema = site.schema.try_read();
    // An earlier migration may have left a rebuild to do, or a trigger to mend.
    let query = format!("{} WHERE problem NOT IN ('rebuild', 'capture')", call("verify($)", space));
    let answer = client.simple_query(&query)?;
    let has_rows = answer.iter().any(|message| matches!(message, SimpleQueryMessage::Row(_)));
    assert!(!(has_rows && schema.is_ok()), "verify found problems in {space}: {answer:?}");
    site.tally.add(if schema.is_ok() { "runs of verify" } else { "runs of verify beside a migration" }, 1);
    Ok(())
}
