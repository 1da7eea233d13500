//! A private server on a Unix socket. Dropping the last handle stops it, removes it and inspects its log.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Child;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use postgres::{Config, NoTls};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::installation::{INSTALLATION, Installation};
use super::session::Session;
use super::wait::{PATIENCE, eventually, wait_until};

/// All else keeps PostgreSQL's default, so that the tests meet what users meet.
const SETTINGS: &str = "
listen_addresses = ''               # Many servers run at once, each on a socket of its own.
fsync = off                         # For speed. No test cuts the power.
jit = off                           # Compiling the reference's queries takes longer than running them.
max_wal_size = 1GB                  # The usual default, which initdb scales down with our small segments.
max_prepared_transactions = 4       # Tests hold locks across restarts with them.
dynamic_shared_memory_type = mmap   # A killed server then leaves nothing outside its directory.
log_line_prefix = '%m [%p] %e '     # The alarms look for a SQLSTATE.
tagsim.refresh_interval = '50ms'    # Tests wait for the worker.
";

/// What no test may leave in the log. XX000 is the SQLSTATE of internal errors, which is what Rust panics become.
const ALARMS: [&str; 5] = ["PANIC:", "TRAP:", "panicked at", "] XX000 ", "deadlock detected"];
const CRASH: &str = "terminating any other active server processes";
const READY: &str = "database system is ready to accept";

#[derive(Clone, Copy, Debug)]
pub enum Shutdown {
    Fast,
    /// Without a checkpoint, so that the next start recovers.
    Immediate,
    /// SIGKILL for the postmaster alone. Its children have to notice.
    Killed,
}

/// What the system may bound of a process's memory.
#[derive(Clone, Copy)]
pub enum Limit {
    Data,
    AddressSpace,
}

pub struct Cluster {
    pub(super) installation: &'static Installation,
    pub(super) home: TempDir,
    postmaster: Arc<Mutex<Option<Child>>>,
    intended_crashes: AtomicUsize,
    watchdog: mpsc::Sender<Duration>,
}

impl Cluster {
    /// Starts a new cluster, with these further lines in postgresql.conf.
    pub fn start(settings: &[&str]) -> Arc<Self> {
        Self::start_in(&INSTALLATION, INSTALLATION.initialized_home(), settings)
    }

    /// Starts the cluster that is in `data` under this home.
    pub(super) fn start_in(installation: &'static Installation, home: TempDir, settings: &[&str]) -> Arc<Self> {
        let mut conf = File::options().append(true).open(home.path().join("data/postgresql.conf")).unwrap();
        let sockets = format!("unix_socket_directories = '{}'", home.path().display());
        writeln!(conf, "{SETTINGS}{sockets}\n{}", settings.join("\n")).unwrap();

        let postmaster = Arc::default();
        let watchdog = watchdog(Arc::clone(&postmaster));
        let cluster =
            Arc::new(Self { installation, home, postmaster, intended_crashes: AtomicUsize::new(0), watchdog });
        cluster.launch();
        cluster
    }

    /// Lets the test take this long from now before it counts as hanging.
    pub fn allow(&self, time: Duration) {
        self.watchdog.send(time).unwrap();
    }

    /// Starts a stopped server. Its sessions need `reconnect`.
    pub fn launch(&self) {
        let home = self.home.path();
        let log = File::options().create(true).append(true).open(home.join("log")).unwrap();
        let mut postgres = self.installation.command("postgres", home);
        postgres.args(["-D", "data"]).stdout(log.try_clone().unwrap()).stderr(log);
        *self.postmaster.lock().unwrap() = Some(postgres.spawn().expect("postgres should start"));
        wait_until("the server accepts connections", || {
            let exit = self.postmaster.lock().unwrap().as_mut().and_then(|child| child.try_wait().unwrap());
            assert_eq!(exit, None, "the server did not start");
            self.config("postgres").connect(NoTls).is_ok()
        });
    }

    #[track_caller]
    pub fn stop(&self, how: Shutdown) {
        assert!(stop(&self.postmaster, how), "the server outlived a shutdown ({how:?})");
    }

    pub fn restart(&self) {
        self.stop(Shutdown::Fast);
        self.launch();
    }

    /// Stops all of the server's processes where they are. Its sockets stay open, and nothing answers.
    pub fn freeze(&self) {
        self.signal_all(Signal::STOP);
    }

    pub fn thaw(&self) {
        self.signal_all(Signal::CONT);
    }

    fn signal_all(&self, signal: Signal) {
        let slot = self.postmaster.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let Some(postmaster) = slot.as_ref() else { return };
        kill_process(Pid::from_child(postmaster), signal).ok();
        let all = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        for child in all.filter(|&pid| process_status(pid, "PPid") == Some(postmaster.id().to_string())) {
            kill_process(Pid::from_raw(child).unwrap(), signal).ok();
        }
    }

    /// Sends SIGKILL to one of the server's processes and waits out the recovery. False if it had already left.
    pub fn crash(self: &Arc<Self>, pid: i32) -> bool {
        let postmaster = self.postmaster.lock().unwrap().as_ref().expect("the server should be running").id();
        let starts = self.log().matches(READY).count();
        let ours = process_status(pid, "PPid") == Some(postmaster.to_string());
        if !ours || !is_running(pid) || kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).is_err() {
            return false;
        }
        self.intended_crashes.fetch_add(1, Ordering::Relaxed);
        wait_until("the server has recovered", || self.log().matches(READY).count() > starts);
        true
    }

    /// The private memory of one of the server's processes, in kB.
    pub fn memory_of(&self, pid: i32) -> Option<u64> {
        process_status(pid, "RssAnon")?.parse().ok()
    }

    /// Makes the system refuse one of the server's processes any memory past this much more.
    pub fn limit_memory_of(&self, pid: i32, limit: Limit, more_kilobytes: u64) {
        let (field, option) = match limit {
            Limit::Data => ("VmData", "data"),
            Limit::AddressSpace => ("VmSize", "as"),
        };
        let now: u64 = process_status(pid, field).unwrap().parse().unwrap();
        // As the server's own user, who needs no privilege to lower a limit.
        let mut prlimit = INSTALLATION.command("/usr/bin/prlimit", Path::new("/"));
        let limit = format!("--{option}={}", (now + more_kilobytes) * 1024);
        assert!(prlimit.args([format!("--pid={pid}"), limit]).status().unwrap().success());
    }

    /// A superuser's connection.
    pub fn connect(self: &Arc<Self>, database: &str) -> Session {
        Session::open(self, database)
    }

    /// Makes a database that has the extension, and connects to it.
    pub fn create_database(self: &Arc<Self>, name: &str) -> Session {
        self.create_database_with(name, "")
    }

    pub fn create_database_with(self: &Arc<Self>, name: &str, options: &str) -> Session {
        self.connect("postgres").run(&format!("CREATE DATABASE {name} {options}"));
        let db = self.connect(name);
        db.run("CREATE EXTENSION tagsim");
        db
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.home.path().join("log")).unwrap_or_default()).into_owned()
    }

    pub fn config(&self, database: &str) -> Config {
        let mut config = Config::new();
        config.host_path(self.home.path()).user("postgres").dbname(database);
        config.options(&format!("-c statement_timeout={}s", PATIENCE.as_secs()));
        config
    }

    /// Inspects the log now, so that a long test need not run to its end to fail.
    #[track_caller]
    pub fn assert_no_alarm(&self) {
        assert_eq!(self.alarm(&self.log()), None, "the server log shows trouble");
    }

    fn alarm(&self, log: &str) -> Option<String> {
        let fatal_signal = |line: &str| line.contains("terminated by signal") && !line.contains("signal 9");
        let line = log.lines().find(|line| fatal_signal(line) || ALARMS.iter().any(|alarm| line.contains(alarm)));
        let unintended = log.matches(CRASH).count() > self.intended_crashes.load(Ordering::Relaxed);
        line.map(str::to_owned).or_else(|| unintended.then(|| "an unexpected crash".to_owned()))
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.thaw();
        stop(&self.postmaster, Shutdown::Immediate);
        let log = self.log();
        let alarm = self.alarm(&log);
        if alarm.is_some() || thread::panicking() {
            let lines: Vec<_> = log.lines().collect();
            eprintln!("the server log ends with:\n{}", lines[lines.len().saturating_sub(40)..].join("\n"));
        }
        if let Some(alarm) = alarm.filter(|_| !thread::panicking()) {
            panic!("the server log shows {alarm}");
        }
    }
}

/// Whether the postmaster has left. If not, it stays in the slot for a harsher attempt.
fn stop(postmaster: &Mutex<Option<Child>>, how: Shutdown) -> bool {
    let mut slot = postmaster.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let Some(child) = slot.as_mut() else { return true };
    let signal = match how {
        Shutdown::Fast => Signal::INT,
        Shutdown::Immediate => Signal::QUIT,
        Shutdown::Killed => Signal::KILL,
    };
    if matches!(child.try_wait(), Ok(None)) {
        // Until we reap the child, its id cannot pass to another process.
        kill_process(Pid::from_child(child), signal).ok();
    }
    let left = eventually(|| !matches!(child.try_wait(), Ok(None)));
    if left {
        *slot = None;
    }
    left
}

/// Stops the server if the sender lives too long, which frees a test from a backend that ignores its timeout.
fn watchdog(postmaster: Arc<Mutex<Option<Child>>>) -> mpsc::Sender<Duration> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut allowed = Ok(PATIENCE * 5);
        while let Ok(time) = allowed {
            allowed = receiver.recv_timeout(time);
        }
        if allowed == Err(RecvTimeoutError::Timeout) {
            eprintln!("the test hangs: stopping its server");
            stop(&postmaster, Shutdown::Immediate);
        }
    });
    sender
}

pub fn is_running(pid: i32) -> bool {
    process_status(pid, "State").is_some_and(|state| state != "Z")
}

fn process_status(pid: i32, field: &str) -> Option<String> {
    let status = fs::read_to_string(Path::new("/proc").join(pid.to_string()).join("status")).ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    value.split_whitespace().next().map(str::to_owned)
}

#[test]
#[should_panic(expected = "the server log shows")]
fn an_internal_error_fails_the_test() {
    let db = Cluster::start(&[]).connect("postgres");
    db.error("DO $$ BEGIN RAISE internal_error; END $$");
}

#[test]
fn a_cluster_survives_intended_faults_and_leaves_nothing() {
    let db = Cluster::start(&[]).connect("postgres");
    db.run("CREATE TABLE kept AS SELECT 7 AS n");
    assert!(db.cluster.crash(db.pid()));
    for how in [Shutdown::Fast, Shutdown::Immediate] {
        db.cluster.stop(how);
        db.cluster.launch();
    }
    db.reconnect();
    assert_eq!(db.text("TABLE kept"), "7");
    let (home, backend) = (db.cluster.home.path().to_owned(), db.pid());
    drop(db);
    assert!(!home.exists() && !is_running(backend));
}
