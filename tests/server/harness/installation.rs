//! The PostgreSQL under test: its programs, the account that runs them, and a pristine data directory.

use std::fs;
use std::os::unix::fs::{DirBuilderExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use tempfile::TempDir;

pub static INSTALLATION: LazyLock<Installation> = LazyLock::new(|| {
    let bindir = std::env::var_os("TAGSIM_BINDIR");
    Installation::new(Path::new(
        &bindir.expect("TAGSIM_BINDIR must name the bin directory of a PostgreSQL with tagsim"),
    ))
});

/// Where upgrades start from: the server in `$TAGSIM_OLD_BINDIR`, or else the one under test.
pub fn old_installation() -> &'static Installation {
    static OLD: LazyLock<Option<Installation>> =
        LazyLock::new(|| std::env::var_os("TAGSIM_OLD_BINDIR").map(|bindir| Installation::new(Path::new(&bindir))));
    OLD.as_ref().unwrap_or(&INSTALLATION)
}

pub struct Installation {
    pub bindir: PathBuf,
    /// The server refuses to run as root, so root hands it to this user and group.
    account: Option<(u32, u32)>,
    /// What initdb made, parents first; a directory has no contents. Held in memory, since nothing would remove a
    /// directory that belongs to a static.
    template: Vec<(PathBuf, Option<Vec<u8>>)>,
}

impl Installation {
    fn new(bindir: &Path) -> Self {
        let account = rustix::process::geteuid().is_root().then(unprivileged_account);
        let mut installation = Self { bindir: bindir.canonicalize().unwrap(), account, template: Vec::new() };
        let home = installation.home();
        let mut initdb = installation.command("initdb", home.path());
        // Only some versions have checksums by default, and pg_upgrade wants both sides alike.
        initdb.args(["--data-checksums", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C"]);
        let output = initdb.args(["--no-sync", "--wal-segsize=1", "data"]).output().expect("initdb should start");
        assert!(output.status.success(), "initdb failed: {}", String::from_utf8_lossy(&output.stderr));
        installation.remember(home.path(), Path::new("data"));
        installation
    }

    fn remember(&mut self, home: &Path, relative: &Path) {
        let path = home.join(relative);
        self.template.push((relative.to_owned(), path.is_file().then(|| fs::read(&path).unwrap())));
        if path.is_dir() {
            for entry in fs::read_dir(path).unwrap() {
                self.remember(home, &relative.join(entry.unwrap().file_name()));
            }
        }
    }

    /// A directory that only the server's account can enter, with a new cluster in `data`.
    pub fn initialized_home(&self) -> TempDir {
        let home = self.home();
        for (relative, contents) in &self.template {
            let path = home.path().join(relative);
            match contents {
                Some(bytes) => fs::write(&path, bytes).unwrap(),
                None => fs::DirBuilder::new().mode(0o700).create(&path).unwrap(),
            }
            self.hand_over(&path);
        }
        home
    }

    /// One of PostgreSQL's programs. It runs in `home` and sees no other cluster, whatever `PG*` variables we have.
    pub fn command(&self, program: &str, home: &Path) -> Command {
        let mut command = Command::new(self.bindir.join(program));
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PG")) {
            command.env_remove(name);
        }
        command.current_dir(home).env("PGHOST", home).env("PGUSER", "postgres").stdin(Stdio::null());
        if let Some((user, group)) = self.account {
            command.uid(user).gid(group);
        }
        command
    }

    pub fn home(&self) -> TempDir {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let home = tempfile::Builder::new().prefix("tagsim-test-").permissions(private).tempdir().unwrap();
        self.hand_over(home.path());
        home
    }

    fn hand_over(&self, path: &Path) {
        if let Some((user, group)) = self.account {
            chown(path, Some(user), Some(group)).unwrap();
        }
    }
}

fn unprivileged_account() -> (u32, u32) {
    let id = |flag, name| -> Option<u32> {
        String::from_utf8(Command::new("id").args([flag, name]).output().ok()?.stdout).ok()?.trim().parse().ok()
    };
    let account = ["postgres", "nobody"].into_iter().find_map(|name| id("-u", name).zip(id("-g", name)));
    account.expect("root needs a user named postgres or nobody to run the server")
}
