//! A connection to a shard, made by dblink from the foreign server and the owner's user mapping.
//!
//! postgres_fdw's own connections would not do: they commit only with the caller, and can wait for ever on a shard
//! that hangs, even to cancel. dblink sends a request and lets us look later.

use std::time::{Duration, Instant};

use super::Caller;
use crate::pg::connect_limit::{CONNECT_LIMIT, within_limit};
use crate::pg::text::{quote_literal, quote_name};
use crate::pg::{Cell, Code, Oid, OrRaise, Problem, Scratch, backend_local, process, role, sql, transaction};
use crate::settings;
use crate::storage::Address;

/// With the last setting, a request that we gave up on does not stay behind on the shard.
const SET_UP: &str = "BEGIN; SET search_path = pg_catalog, pg_temp; SET client_min_messages = error;
    SET default_transaction_isolation = 'read committed'; SET statement_timeout = 0; SET lock_timeout = 0;
    SET idle_in_transaction_session_timeout = 0; SET client_connection_check_interval = '1s'; COMMIT;";

backend_local! {
    /// The commands that close dropped links. No SQL can run while an error unwinds.
    static TO_CLOSE: Vec<String> = Vec::new();
}

/// Each statement of a request must return one row of one column, or be a plain command.
pub struct Link {
    pub address: Address,
    owner: Oid,
    /// dblink's schema and its name for the connection, both for SQL.
    dblink: String,
    name: String,
    is_new: bool,
    last_row: Option<String>,
}

/// Runs `work`, and then closes the links that were dropped, however it ends.
pub fn tidily<T>(work: impl FnOnce() -> T) -> T {
    let close = || {
        for command in TO_CLOSE.take() {
            drop(transaction::attempt(|| role::run_as(role::SUPERUSER, || sql::query(&command, &[], |_| ()))));
        }
    };
    let result = transaction::subtransaction(work);
    close();
    result.or_raise()
}

/// Waits a moment, for something that has been awaited `since`.
pub fn pause(since: Instant) {
    std::thread::sleep((since.elapsed() / 64).clamp(Duration::from_micros(100), Duration::from_millis(20)));
    process::check_for_interrupts();
}

pub fn silence() -> Problem {
    Problem::new(Code::ERRCODE_CONNECTION_FAILURE, format!("no answer for {:?}", settings::shard_timeout()))
        .hint("See whether it hangs or waits for a lock, or raise tagsim.shard_timeout.")
}

impl Address {
    /// SQL for the feed.
    pub(super) fn feed(&self) -> String {
        quote_literal(&format!("tagsim.{}_feed", self.feed))
    }

    /// Runs `work`, and lays an error at this shard's door.
    pub(super) fn attempt<T>(&self, work: impl FnOnce() -> T) -> Result<T, Problem> {
        transaction::attempt(|| tidily(work)).map_err(|problem| self.blame(problem))
    }

    pub(super) fn blame(&self, mut problem: Problem) -> Problem {
        if problem.code == Code::ERRCODE_INVALID_SCHEMA_NAME && problem.message.contains("tagsim") {
            return Problem::new(Code::ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, format!("{self} lacks tagsim"))
                .hint("Run CREATE EXTENSION tagsim in its database.");
        }
        problem.message = format!("{self}: {}", problem.message);
        let hint = match problem.code {
            Code::ERRCODE_LOCK_NOT_AVAILABLE => {
                "Wait for the transactions that write to its table. If this is one, commit first."
            }
            _ => "Check the shard, and the foreign server and user mapping of the space's owner.",
        };
        problem.or_hint(hint)
    }
}

fn dblink_schema() -> String {
    let query = "SELECT nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = 'dblink'";
    let found = role::with_settings(&[], || sql::catalog(query, &[], |row| row.cell(0).string())).pop().flatten();
    quote_name(&found.unwrap_or_else(|| {
        Problem::new(Code::ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "the coordinator needs dblink to reach it")
            .hint("Run CREATE EXTENSION dblink in this database.")
            .raise()
    }))
}

impl Link {
    /// Connecting is the one step that blocks. The worker has other shards to serve, so it makes a single attempt.
    pub fn connect(address: &Address, owner: Oid, caller: Caller) -> Self {
        let (started, patience) =
            (Instant::now(), if caller == Caller::Worker { Duration::ZERO } else { settings::shard_timeout() });
        loop {
            let attempt = Instant::now();
            match transaction::attempt(|| Self::connect_once(address, owner)) {
                // libpq counts in whole seconds.
                Err(_) if attempt.elapsed() > CONNECT_LIMIT / 2 && started.elapsed() < patience => {}
                link => return link.or_raise(),
            }
        }
    }

    fn connect_once(address: &Address, owner: Oid) -> Self {
        let (dblink, name) = (dblink_schema(), format!("tagsim {:x}", process::random()));
        let memory = Scratch::new();
        let parameters = [memory.text(&name), memory.text(&address.server), Cell::of(owner)];
        let finds = |role, query: &str| role::run_as(role, || !sql::catalog(query, &parameters, |_| ()).is_empty());
        // By the server's name, so that dblink checks the privileges and no password passes through here.
        let usual = format!("SELECT {dblink}.dblink_connect($1, $2)");
        let unchecked = format!(include_str!("../../sql/queries/connect_without_password.sql"), dblink = dblink);
        // dblink would take an unknown name for a connection string.
        if !finds(owner, "SELECT FROM pg_foreign_server WHERE srvname = $2") {
            Problem::new(Code::ERRCODE_UNDEFINED_OBJECT, "that foreign server has been dropped or renamed").raise();
        }
        within_limit(|| finds(role::SUPERUSER, &unchecked) || finds(owner, &usual));
        // With exact types, no function that a user has put beside dblink's can be the better match.
        let name = format!("{}::text", quote_literal(&name));
        Self { address: address.clone(), owner, dblink, name, is_new: true, last_row: None }
    }

    fn select(&self, call: &str, parameters: &[Cell]) -> Option<String> {
        let (query, mut found) = (format!("SELECT * FROM {}.{call}", self.dblink), None);
        let read = || sql::query(&query, parameters, |row| found = Some(row.cell(0).string().unwrap_or_default()));
        role::run_as(role::SUPERUSER, read);
        found
    }

    pub fn send(&mut self, request: &str) {
        let request = format!("{}{request}", if std::mem::take(&mut self.is_new) { SET_UP } else { "" });
        if self.select(&format!("dblink_send_query({}, $1)", self.name), &[Scratch::new().text(&request)]).as_deref()
            != Some("1")
        {
            Problem::new(Code::ERRCODE_CONNECTION_FAILURE, "the connection was lost").raise();
        }
    }

    /// The row of the request's last statement, once all of the answer is there.
    pub fn try_answer(&mut self) -> Option<String> {
        while self.select(&format!("dblink_is_busy({})", self.name), &[]).as_deref() == Some("0") {
            match self.select(&format!("dblink_get_result({}) AS result (value text)", self.name), &[]) {
                Some(row) => self.last_row = Some(row),
                None => return Some(self.last_row.take().unwrap_or_default()),
            }
        }
        None
    }

    fn answer_within(&mut self, time: Duration) -> Option<String> {
        let started = Instant::now();
        loop {
            match self.try_answer() {
                None if started.elapsed() < time => pause(started),
                answer => return answer,
            }
        }
    }

    /// Waits for as long as the shard is seen to be counting, and `tagsim.shard_timeout` beyond that.
    pub fn answer(&mut self) -> String {
        let mut last_sign = Instant::now();
        loop {
            if let Some(answer) = self.answer_within(settings::shard_timeout() / 2) {
                return answer;
            }
            if self.is_counting() {
                last_sign = Instant::now();
            } else if last_sign.elapsed() >= settings::shard_timeout() {
                return self.try_answer().unwrap_or_else(|| silence().raise());
            }
        }
    }

    fn is_counting(&self) -> bool {
        let (feed, patience) = (self.address.feed(), settings::shard_timeout() / 2);
        let at_work = format!(
            "SELECT EXISTS (SELECT FROM tagsim.progress WHERE space = {feed} AND pg_blocking_pids(pid) = '{{}}')"
        );
        let ask = || {
            let mut probe = Self::connect_once(&self.address, self.owner);
            probe.send(&at_work);
            probe.answer_within(patience)
        };
        self.address.attempt(ask).is_ok_and(|answer| answer.as_deref() == Some("t"))
    }

    pub fn ask(&mut self, request: &str) -> String {
        self.send(request);
        self.answer()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let command = format!("SELECT {}.dblink_disconnect({})", self.dblink, self.name);
        TO_CLOSE.with(|commands| commands.push(command));
    }
}
