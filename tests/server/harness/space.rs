//! A space as a test asked for it. The expected answer follows from the request, not from what the server reports.

use super::reference::Reference;
use super::wait::eventually;
use super::{Session, wait_until};

pub const STRATEGIES: [&str; 3] = ["auto", "recalculate", "delta"];

/// The arguments of `create_space`.
#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub name: &'static str,
    pub source: &'static str,
    pub item: &'static str,
    pub tag: &'static str,
    pub top_k: Option<i32>,
    pub min_similarity: f64,
    pub min_count: i32,
    pub max_tags_per_item: i32,
    pub maintenance: &'static str,
    pub build: bool,
    pub tolerance: f64,
    pub scope: Option<&'static str>,
    pub user: Option<&'static str>,
    pub weighting: Option<&'static str>,
}

impl Spec {
    /// Short lists, so that in the small samples tags compete for a place.
    pub const MANUAL: Self = Self {
        name: "cosines",
        source: "annotations",
        item: "item",
        tag: "tag",
        top_k: Some(5),
        min_similarity: 0.0,
        min_count: 1,
        max_tags_per_item: 2500,
        maintenance: "manual",
        build: true,
        tolerance: 0.001,
        scope: None,
        user: None,
        weighting: None,
    };
    pub const WORKER: Self = Self { maintenance: "worker", ..Self::MANUAL };
    pub const UNTRACKED: Self = Self { maintenance: "none", ..Self::MANUAL };

    /// The statement that creates the space.
    pub fn sql(&self) -> String {
        let Self { name, source, item, tag, min_similarity, min_count, max_tags_per_item, maintenance, build, .. } =
            self;
        let (top_k, tolerance) = (self.top_k.map_or("NULL".to_owned(), |k| k.to_string()), self.tolerance);
        let further = [("scope_column", self.scope), ("user_column", self.user), ("weighting", self.weighting)];
        let further: String = further.iter().filter_map(|&(name, it)| Some(format!(", {name} => '{}'", it?))).collect();
        format!(
            "SELECT tagsim.create_space('{name}', '{source}', '{item}', '{tag}', top_k => {top_k},
               min_similarity => {min_similarity}, min_count => {min_count}, max_tags_per_item => {max_tags_per_item},
               maintenance => '{maintenance}', build => {build}, tolerance => {tolerance}{further})"
        )
    }

    #[track_caller]
    pub fn create(self, db: &Session) -> Space {
        db.run(&self.sql());
        self.created(db)
    }

    /// Adopts the newest space, for a test that has called `create_space` itself.
    #[track_caller]
    pub fn created(self, db: &Session) -> Space {
        let prefix = db.text(
            "SELECT left(relname, 9) FROM pg_class
             WHERE relnamespace = 'tagsim'::regnamespace AND relname ~ '^s[0-9a-f]{8}_state$' ORDER BY oid DESC LIMIT 1",
        );
        Space { db: db.clone(), spec: self, prefix }
    }
}

pub struct Space {
    pub db: Session,
    pub spec: Spec,
    prefix: String,
}

impl Space {
    /// The same space through another connection, which may be to a copy of the database.
    pub fn on(&self, db: &Session) -> Self {
        Self { db: db.clone(), spec: self.spec, prefix: self.prefix.clone() }
    }

    /// Demands that the cosine table and the counts equal the reference bit for bit, and that `verify` agrees.
    #[track_caller]
    pub fn assert_exact(&self) {
        let reference = Reference::new(&self.db, &self.spec);
        self.db.assert_same(&format!("TABLE {}", self.spec.name), &reference.query("TABLE lists"));
        self.assert_counts(&reference);
    }

    /// The same, but the lists need only be within the tolerance. Returns how many of their rows differ.
    #[track_caller]
    pub fn assert_within_tolerance(&self) -> u64 {
        let (Spec { name, tolerance, .. }, reference) = (self.spec, Reference::new(&self.db, &self.spec));
        let tag = if self.spec.scope.is_some() { "scope, tag" } else { "tag" };
        let faults = format!(
            ", shown AS (SELECT s.*, r.similarity::float8 AS truth FROM {name} s LEFT JOIN ranked r USING ({tag}, similar_tag)),
             unshown AS (SELECT {tag}, max(similarity)::float8 AS best FROM ranked
                         WHERE ({tag}, similar_tag) NOT IN (SELECT {tag}, similar_tag FROM shown) GROUP BY {tag})
             SELECT * FROM shown LEFT JOIN unshown USING ({tag})
             WHERE truth IS NULL OR abs(similarity::float8 - truth) > {tolerance} OR best - truth > {tolerance}"
        );
        assert_eq!(self.db.rows(&reference.query(&faults)), [""; 0], "these rows are not within {tolerance}");
        let places = |table| format!("SELECT {tag}, rank FROM {table}");
        self.db.assert_same(&places(name), &reference.query(&places("lists")));
        self.assert_counts(&reference);
        self.db.count(&format!("(TABLE {name} EXCEPT ({})) differing", reference.query("TABLE lists")))
    }

    #[track_caller]
    fn assert_counts(&self, reference: &Reference) {
        let name = self.spec.name;
        let tag_type = &reference.tag_type;
        let columns = format!("tag::{tag_type}, other_tag::{tag_type}, count");
        let counts = match self.spec.scope {
            None => format!("SELECT {columns} FROM tagsim.cooccurrence('{name}')"),
            Some(_) => format!(
                "SELECT scope, {columns} FROM {}, tagsim.cooccurrence('{name}', scope => scope::text)",
                self.storage("scopes")
            ),
        };
        self.db.assert_same(&counts, &reference.query("TABLE counts"));
        self.assert_verified();
    }

    /// Stands in for `assert_exact` where the reference would take too long.
    #[track_caller]
    pub fn assert_equals_fresh_build(&self) {
        Spec { name: "fresh", maintenance: "none", build: true, ..self.spec }.create(&self.db);
        self.db.assert_same(&format!("TABLE {}", self.spec.name), "TABLE fresh");
        self.db.run("SELECT tagsim.drop_space('fresh')");
        self.assert_verified();
    }

    #[track_caller]
    pub fn assert_verified(&self) {
        assert_eq!(self.problems(), [""; 0], "verify found problems");
    }

    #[track_caller]
    pub fn problems(&self) -> Vec<String> {
        self.db.rows(&format!("SELECT problem, detail FROM tagsim.verify('{}') LIMIT 20", self.spec.name))
    }

    /// A query over the steps of the reference; see `Reference::query`.
    pub fn expected(&self, select: &str) -> String {
        Reference::new(&self.db, &self.spec).query(select)
    }

    /// Runs a write, lets the space catch up, and demands that it is exact.
    #[track_caller]
    pub fn follow(&self, sql: &str) {
        self.db.run(sql);
        self.assert_catches_up();
    }

    #[track_caller]
    pub fn assert_catches_up(&self) {
        self.catch_up();
        self.assert_exact();
    }

    /// Brings the space up to date in the way of its maintenance mode.
    #[track_caller]
    pub fn catch_up(&self) {
        match self.spec.maintenance {
            "worker" => self.wait_for_state("current"),
            "manual" => {
                self.refresh("auto", "strategy");
                assert_eq!(self.status("state, pending"), "current|0");
            }
            _ => self.rebuild(),
        }
    }

    /// Refreshes, and returns these columns of the report.
    #[track_caller]
    pub fn refresh(&self, strategy: &str, columns: &str) -> String {
        self.db.text(&format!("SELECT {columns} FROM tagsim.refresh('{}', '{strategy}')", self.spec.name))
    }

    #[track_caller]
    pub fn rebuild(&self) {
        self.db.run(&format!("SELECT tagsim.rebuild('{}')", self.spec.name));
    }

    /// These columns of the space's row in `tagsim.spaces`. Asking may wake the worker.
    #[track_caller]
    pub fn status(&self, columns: &str) -> String {
        self.db.text(&format!("SELECT {columns} FROM tagsim.spaces WHERE space = '{}'::regclass", self.spec.name))
    }

    #[track_caller]
    pub fn wait_for_state(&self, state: &str) {
        let reached = eventually(|| self.status("state") == state);
        assert!(reached, "the space never became {state}: {}", self.status("state, pending, worker_pid, last_error"));
    }

    /// Waits until the worker has applied all writes, whether or not lists wait.
    #[track_caller]
    pub fn wait_until_applied(&self) {
        let reached = eventually(|| self.status("state IN ('current', 'settling')") == "t");
        assert!(reached, "the writes were never applied: {}", self.status("state, pending, worker_pid, last_error"));
    }

    /// Makes the budget for settling lack so many bytes, as if the worker had just spent them.
    pub fn spend_budget(&self, bytes: u64) {
        // The first call takes the space's lock.
        self.db.run(&format!(
            "SELECT tagsim.alter_space('{}', '{{}}');
             UPDATE {} SET state = state::jsonb || jsonb_build_object('spent', jsonb_build_object('bytes', {bytes},
               'at', (extract(epoch FROM now() - '2000-01-01 UTC') * 1e6)::bigint))",
            self.spec.name,
            self.storage("state")
        ));
    }

    /// No test lasts until this budget has refilled.
    pub fn spend_all_budget(&self) {
        self.spend_budget(1 << 40);
    }

    /// Waits until the queue is empty, without doing anything that would wake the worker.
    #[track_caller]
    pub fn wait_until_drained(&self) {
        self.db.wait_for(&format!("NOT EXISTS (TABLE {})", self.storage("queue")));
    }

    /// A digest of the cosine table.
    pub fn fingerprint(&self) -> String {
        let rows = "string_agg(c::text, ' ' ORDER BY tag, rank)";
        self.db.text(&format!("SELECT count(*), md5({rows}) FROM {} c", self.spec.name))
    }

    /// The name of one of the tables that hold the space.
    pub fn storage(&self, part: &str) -> String {
        format!("tagsim.{}_{part}", self.prefix)
    }

    /// Makes every build and batch wait when it comes to write its counts, until `resume`. The lock belongs to a
    /// prepared transaction, so it outlasts crashes and restarts.
    pub fn stall(&self) {
        self.db.run(&format!("BEGIN; LOCK {} IN EXCLUSIVE MODE; PREPARE TRANSACTION 'stall'", self.storage("counts")));
    }

    pub fn resume(&self) {
        self.db.run("ROLLBACK PREPARED 'stall'");
    }

    /// Waits until the worker has run into `stall`, in the middle of its transaction, and returns its pid.
    #[track_caller]
    pub fn stalled_worker(&self) -> i32 {
        let waiting = format!(
            "SELECT pid FROM pg_locks JOIN pg_stat_activity USING (pid)
             WHERE NOT granted AND relation = '{}'::regclass AND backend_type = 'tagsim worker'",
            self.storage("counts")
        );
        let mut pid = None;
        wait_until("the worker is in the middle of a batch", || {
            pid = self.db.rows(&waiting).pop();
            pid.is_some()
        });
        pid.unwrap().parse().unwrap()
    }
}
