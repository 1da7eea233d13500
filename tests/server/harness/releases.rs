//! The databases that earlier releases left in `sql/released`, loaded under the library that is being tested.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Once};

use super::installation::INSTALLATION;
use super::{Cluster, Session};

/// How a release's database comes to this server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrival {
    /// It was here when the library was replaced, and still has the old version of the extension.
    InPlace,
    /// From a dump, into the current version.
    Restored,
}

/// A cluster of its own for the databases of one release.
pub struct Release {
    version: String,
    cluster: Arc<Cluster>,
}

impl Release {
    /// Starts each when its turn comes.
    pub fn all() -> impl Iterator<Item = Self> {
        let records = fs::read_dir(in_repository("sql/released")).unwrap();
        let mut versions: Vec<_> = records.map(|record| record.unwrap().file_name().into_string().unwrap()).collect();
        assert!(!versions.is_empty(), "no release is recorded");
        versions.sort();
        versions.into_iter().map(Self::start)
    }

    fn start(version: String) -> Self {
        println!("release {version}");
        let cluster = Cluster::start(&[]);
        // The server's account may be unable to read the checkout.
        for script in ["roles.sql", "as_released.sql", "find_shards.sql"] {
            fs::copy(in_repository("tests/schema").join(script), cluster.home.path().join(script)).unwrap();
        }
        cluster.tool("psql -X -v ON_ERROR_STOP=1 -f roles.sql");
        Self { version, cluster }
    }

    /// Loads one of the recorded databases, and connects to it.
    #[track_caller]
    pub fn load(&self, database: &str, arrival: Arrival) -> Session {
        let Self { version, cluster } = self;
        let dump = format!("{database}.sql");
        fs::copy(in_repository("sql/released").join(version).join(&dump), cluster.home.path().join(&dump)).unwrap();
        let steps = match arrival {
            Arrival::InPlace => {
                offer_releases();
                format!("-1 -v version={version} -v dump={dump} -f as_released.sql")
            }
            // In one transaction, so that no worker looks for the shards before they are found.
            Arrival::Restored if database == "coordinator" => format!("-1 -f {dump}"),
            Arrival::Restored => format!("-f {dump}"),
        };
        cluster.tool(&format!("createdb {database}"));
        cluster.tool(&format!("psql -X -v ON_ERROR_STOP=1 {steps} -f find_shards.sql {database}"));

        let db = cluster.connect(database);
        let expected = match arrival {
            Arrival::InPlace => version.clone(),
            Arrival::Restored => db.text("SELECT default_version FROM pg_available_extensions WHERE name = 'tagsim'"),
        };
        assert_eq!(db.text("SELECT extversion FROM pg_extension WHERE extname = 'tagsim'"), expected);
        db
    }
}

fn offer_releases() {
    static OFFERED: Once = Once::new();
    OFFERED.call_once(|| {
        let status = Command::new(in_repository("scripts/offer-releases.sh")).arg(&INSTALLATION.bindir).status();
        assert!(status.unwrap().success(), "the tests of upgrades must be able to write to the extension directory");
    });
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}
