//! A connection. Results come back as psql prints them unaligned, so that tests need not know their types.

use std::fmt::Debug;
use std::str::FromStr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};

use postgres::error::DbError;
use postgres::{Client, Error, NoTls, SimpleQueryMessage};

use super::cluster::Cluster;
use super::wait::wait_until;

type Notices = Arc<Mutex<Vec<String>>>;

/// Clones share one connection; `another` opens a new one. A session keeps its cluster alive.
#[derive(Clone)]
pub struct Session {
    client: Arc<Mutex<Client>>,
    notices: Notices,
    database: String,
    pub cluster: Arc<Cluster>,
}

/// A statement that runs while the test goes on.
pub struct Running {
    pub pid: i32,
    thread: JoinHandle<Result<(), Error>>,
}

impl Session {
    pub(super) fn open(cluster: &Arc<Cluster>, database: &str) -> Self {
        let notices = Notices::default();
        let client = Arc::new(Mutex::new(connect(cluster, database, &notices)));
        Self { client, notices, database: database.to_owned(), cluster: Arc::clone(cluster) }
    }

    pub fn another(&self) -> Self {
        Self::open(&self.cluster, &self.database)
    }

    /// Replaces the connection, for every clone.
    pub fn reconnect(&self) {
        *self.client() = connect(&self.cluster, &self.database, &self.notices);
    }

    /// The driver itself, for bound parameters and COPY.
    pub fn client(&self) -> MutexGuard<'_, Client> {
        self.client.lock().unwrap()
    }

    /// The rows of one or more statements, with `|` between columns and `NULL` for a null.
    pub fn attempt(&self, sql: &str) -> Result<Vec<String>, Error> {
        let messages = self.client().simple_query(sql)?;
        let rows = messages.iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => Some((0..row.len()).map(|i| row.get(i).unwrap_or("NULL"))),
            _ => None,
        });
        Ok(rows.map(|columns| columns.collect::<Vec<_>>().join("|")).collect())
    }

    #[track_caller]
    pub fn rows(&self, sql: &str) -> Vec<String> {
        match self.attempt(sql) {
            Ok(rows) => rows,
            Err(error) => panic!("{sql}\nfailed: {}", describe(&error)),
        }
    }

    #[track_caller]
    pub fn run(&self, sql: &str) {
        self.rows(sql);
    }

    /// The only row.
    #[track_caller]
    pub fn text(&self, sql: &str) -> String {
        let mut rows = self.rows(sql);
        assert_eq!(rows.len(), 1, "{sql}\nreturned {rows:?}");
        rows.remove(0)
    }

    #[track_caller]
    pub fn value<T: FromStr<Err: Debug>>(&self, sql: &str) -> T {
        self.text(sql).parse().expect(sql)
    }

    /// The number of rows in whatever may follow FROM.
    #[track_caller]
    pub fn count(&self, from: &str) -> u64 {
        self.value(&format!("SELECT count(*) FROM {from}"))
    }

    #[track_caller]
    pub fn holds(&self, condition: &str) -> bool {
        self.text(&format!("SELECT ({condition}) IS TRUE")) == "t"
    }

    #[track_caller]
    pub fn wait_for(&self, condition: &str) {
        wait_until(condition, || self.holds(condition));
    }

    #[track_caller]
    pub fn error(&self, sql: &str) -> DbError {
        match self.attempt(sql) {
            Ok(rows) => panic!("{sql}\nshould have failed, but returned {rows:?}"),
            Err(error) => error.as_db_error().expect("the server should report the error").clone(),
        }
    }

    /// Demands an error with one of these SQLSTATEs that shows the offending value and has a hint. Returns the hint.
    #[track_caller]
    pub fn assert_refused(&self, sql: &str, states: &[&str], value: &str) -> String {
        let error = self.error(sql);
        assert!(states.contains(&error.code().code()), "{sql}\ngave {}, not {states:?}: {error}", error.code().code());
        let text = format!("{} {}", error.message(), error.detail().unwrap_or_default()).to_lowercase();
        assert!(text.contains(&value.to_lowercase()), "{sql}\ngave an error without {value:?}: {error}");
        assert!(error.hint().is_some(), "{sql}\ngave no hint: {error}");
        error.hint().unwrap().to_owned()
    }

    /// Demands that two queries return the same rows, in any order, by the equality of the columns' types.
    #[track_caller]
    pub fn assert_same(&self, actual: &str, expected: &str) {
        // The planner knows nothing of the sizes of the reference's steps, and its nested loops would take minutes.
        let differences = self.rows(&format!(
            "SET enable_nestloop = off;
             WITH actual AS ({actual}), expected AS ({expected})
             SELECT * FROM (SELECT *, 'unexpected' FROM (TABLE actual EXCEPT ALL TABLE expected) a
                            UNION ALL
                            SELECT *, 'missing' FROM (TABLE expected EXCEPT ALL TABLE actual) e) d
             ORDER BY 1, 2 LIMIT 20;
             RESET enable_nestloop"
        ));
        assert!(differences.is_empty(), "{actual}\nis wrong:\n{}", differences.join("\n"));
    }

    /// The notices and warnings since the last call, each with its detail and hint.
    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.lock().unwrap())
    }

    /// The bytes of WAL that the whole server writes during `work`.
    pub fn wal_of(&self, work: impl FnOnce()) -> u64 {
        let position = || self.value::<u64>("SELECT pg_current_wal_insert_lsn() - '0/0'");
        let start = position();
        work();
        position() - start
    }

    pub fn pid(&self) -> i32 {
        self.value("SELECT pg_backend_pid()")
    }

    /// Sends a statement without waiting for it. The session is busy until it ends.
    pub fn start(&self, sql: &str) -> Running {
        let (pid, client, sql) = (self.pid(), Arc::clone(&self.client), sql.to_owned());
        Running { pid, thread: thread::spawn(move || client.lock().unwrap().batch_execute(&sql)) }
    }

    /// Waits until another session's statement waits for a lock.
    #[track_caller]
    pub fn wait_until_blocked(&self, statement: &Running) {
        wait_until("the statement waits for a lock", || {
            assert!(!statement.is_finished(), "the statement ended without waiting for a lock");
            self.holds(&format!("pg_blocking_pids({}) <> '{{}}'", statement.pid))
        });
    }

    /// The worker of this database, found without waking it.
    pub fn worker(&self) -> Option<i32> {
        let workers = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'tagsim worker'";
        self.rows(&format!("{workers} AND datname = current_database()")).first().map(|pid| pid.parse().unwrap())
    }

    /// Makes the server ask this role for its password.
    pub fn demand_password_of(&self, role: &str) {
        let rules = format!("local all {role} scram-sha-256\nlocal all all trust\n");
        std::fs::write(self.cluster.home.path().join("data/pg_hba.conf"), rules).unwrap();
        self.cluster.restart();
        self.reconnect();
    }

    /// The names of all relations, triggers, functions, types and schemas, to show that something left no trace.
    pub fn catalog(&self) -> Vec<String> {
        self.rows(
            "SELECT oid::regclass::text FROM pg_class WHERE oid >= 16384 AND relname !~ '^pg_toast'
             UNION ALL SELECT tgname::text FROM pg_trigger
             UNION ALL SELECT proname::text FROM pg_proc WHERE oid >= 16384
             UNION ALL SELECT typname::text FROM pg_type WHERE oid >= 16384
             UNION ALL SELECT nspname::text FROM pg_namespace WHERE nspname !~ '^pg_' ORDER BY 1",
        )
    }
}

impl Running {
    pub fn is_finished(&self) -> bool {
        self.thread.is_finished()
    }

    pub fn outcome(self) -> Result<(), Error> {
        self.thread.join().unwrap()
    }

    #[track_caller]
    pub fn finish(self) {
        if let Err(error) = self.outcome() {
            panic!("the statement failed: {}", describe(&error));
        }
    }
}

fn connect(cluster: &Cluster, database: &str, notices: &Notices) -> Client {
    let notices = Arc::clone(notices);
    let mut config = cluster.config(database);
    config.notice_callback(move |notice| notices.lock().unwrap().push(notice.to_string()));
    config.connect(NoTls).expect("the server should accept a connection")
}

fn describe(error: &Error) -> String {
    match error.as_db_error() {
        Some(error) => format!("{} {error}\n{}", error.code().code(), error.where_().unwrap_or_default()),
        None => format!("{error:?}"),
    }
}
