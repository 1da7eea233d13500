//! A private PgBouncer in transaction mode, on a Unix socket of its own, in front of a cluster's database `postgres`.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Child;
use std::sync::{Arc, Mutex};

use postgres::{Config, NoTls};
use tempfile::TempDir;

use super::Cluster;
use super::wait::{PATIENCE, wait_until};

const PORT: u16 = 6432;

pub struct Pooler {
    cluster: Arc<Cluster>,
    home: TempDir,
    process: Mutex<Option<Child>>,
}

impl Pooler {
    /// All clients share this many connections of this role.
    pub fn start(cluster: &Arc<Cluster>, role: &str, connections: usize) -> Self {
        let home = cluster.installation.home();
        let settings = format!(
            "[databases]\n\
             postgres = host={server} user={role}\n\
             [pgbouncer]\n\
             listen_addr =\n\
             listen_port = {PORT}\n\
             unix_socket_dir = {own}\n\
             auth_type = any\n\
             pool_mode = transaction\n\
             default_pool_size = {connections}\n\
             query_timeout = {patience}\n",
            server = cluster.home.path().display(),
            own = home.path().display(),
            patience = PATIENCE.as_secs(),
        );
        fs::write(home.path().join("pgbouncer.ini"), settings).unwrap();
        let pooler = Self { cluster: Arc::clone(cluster), home, process: Mutex::default() };
        pooler.launch();
        pooler
    }

    /// Only simple queries are safe here, since a prepared statement stays behind on one of the shared connections.
    pub fn config(&self) -> Config {
        let mut config = Config::new();
        config.host_path(self.home.path()).port(PORT).user("postgres").dbname("postgres");
        config
    }

    /// Drops all connections, and forgets that the server was down.
    pub fn restart(&self) {
        self.stop();
        self.launch();
    }

    fn launch(&self) {
        let log = self.home.path().join("log");
        let mut command = self.cluster.installation.command(program().to_str().unwrap(), self.home.path());
        command.arg("pgbouncer.ini").stderr(File::create(&log).unwrap());
        let mut slot = self.process.lock().unwrap();
        let process = slot.insert(command.spawn().expect("pgbouncer should start"));
        wait_until("the pooler accepts connections", || {
            assert_eq!(process.try_wait().unwrap(), None, "{}", fs::read_to_string(&log).unwrap());
            self.config().connect(NoTls).is_ok()
        });
    }

    fn stop(&self) {
        if let Some(mut process) = self.process.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).take() {
            process.kill().ok();
            process.wait().ok();
        }
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Debian puts it in a directory that only root has on the PATH.
fn program() -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let places = std::env::split_paths(&path).chain(["/usr/sbin".into()]);
    let found = places.map(|directory| directory.join("pgbouncer")).find(|program| program.is_file());
    found.expect("pgbouncer should be installed; `make soak` does that")
}
