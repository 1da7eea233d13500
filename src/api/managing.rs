//! The functions that create, change and drop spaces.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tagsim_core::Strategy;

use crate::capture;
use crate::lifecycle::{self, Build};
use crate::maintain::{self, Applier};
use crate::pg::{
    Call, Cell, Class, Code, Oid, Problem, Relation, Scratch, catalog, sql, sql_functions, text, transaction,
};
use crate::progress::Phase;
use crate::space::{Binding, Options, Space, choice};

sql_functions!(create_space, rebuild, refresh, verify, alter_space, drop_space, watch);

fn json_object(call: &Call, index: usize, name: &str) -> Map<String, Value> {
    let json = call.required_string(index, name);
    serde_json::from_str(&json).unwrap_or_else(|_| {
        Problem::invalid(format!("{name} is {json}, which is not a JSON object"))
            .hint("Write it as {\"name\": value}.")
            .raise()
    })
}

/// The space in the first argument, for its owner to change.
fn managed(call: &Call, function: &std::ffi::CStr) -> Space {
    transaction::require_writable(function);
    Space::for_managing(call.required(0, "space"))
}

fn when(builds_now: bool) -> Build {
    if builds_now { Build::Now } else { Build::Later }
}

fn create_space(call: &Call) -> Cell<'static> {
    transaction::require_writable(c"tagsim.create_space()");
    let options = Options {
        top_k: call.get(4),
        min_similarity: call.required(5, "min_similarity"),
        min_count: call.required(6, "min_count"),
        max_tags_per_item: call.required(7, "max_tags_per_item"),
        maintenance: choice("maintenance", &call.required_string(8, "maintenance")),
        method: choice("method", &call.required_string(9, "method")),
        hash_options: Default::default(),
    };
    let options =
        options.checked().with(Map::from_iter([("hash_options".into(), json_object(call, 10, "hash_options").into())]));
    let (build, if_not_exists) = (when(call.required(11, "build")), call.required(12, "if_not_exists"));

    let given = call.required_string(0, "name");
    let (namespace, name) = transaction::attempt(|| Relation::place_for(&given)).unwrap_or_else(|problem| {
        Problem::new(problem.code, format!("cannot create space \"{given}\": {}", problem.message))
            .hint("Write the name as in CREATE TABLE, in a lasting schema where you may create tables.")
            .raise()
    });
    if let Some(existing) = catalog::find_relation(namespace, &name) {
        if if_not_exists && Space::try_by_table(existing.oid()).is_some() {
            Problem::notice(format!("space \"{name}\" already exists, skipping")).tell();
            return Cell::of(existing.oid());
        }
        Problem::new(Code::ERRCODE_DUPLICATE_TABLE, format!("relation \"{name}\" already exists"))
            .hint("Choose another name. If it is a space, drop it with tagsim.drop_space() or pass if_not_exists => true.")
            .raise();
    }

    let columns = [call.required_string(2, "item_column"), call.required_string(3, "tag_column")];
    let space = lifecycle::create(namespace, &name, &Binding::new(call.required(1, "source"), columns), &options);
    Applier::with(&space, |applier| {
        lifecycle::start(applier, build);
    });
    Cell::of(space.table)
}

fn rebuild(call: &Call) -> Cell<'static> {
    Applier::with(&managed(call, c"tagsim.rebuild()"), lifecycle::rebuild);
    Cell::VOID
}

fn require_tracked(space: &Space) {
    if !space.is_tracked() {
        let message = format!("space {} has maintenance 'none', so it tracks no changes", space.name());
        Problem::new(Code::ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, message)
            .hint("Use tagsim.rebuild(), or change maintenance with tagsim.alter_space().")
            .raise();
    }
}

fn refresh(call: &Call) -> Cell<'static> {
    let space = managed(call, c"tagsim.refresh()");
    let strategy: Strategy = choice("strategy", &call.required_string(1, "strategy"));
    require_tracked(&space);
    let (report, compute) = Applier::with(&space, |applier| {
        let compute = applier.compute();
        (lifecycle::refresh(applier, strategy, &compute), compute)
    });

    let milliseconds =
        |phases: &[Phase]| Cell::of(phases.iter().map(|&p| compute.time_in(p).as_secs_f64() * 1e3).sum::<f64>());
    let used = match report.strategy {
        _ if report.rebuilt => "rebuild",
        Some(Strategy::Delta) => "delta",
        Some(_) => "recalculate",
        None => "none",
    };
    let counts = [report.items, report.changed_counts, report.new_tags, report.dirty_tags, report.lists_written];
    let times = [&[Phase::Reading][..], &[Phase::Counting, Phase::Scoring], &[Phase::Writing]].map(milliseconds);
    let mut rows = call.rows();
    rows.push(&[&[Cell::text(used)][..], &counts.map(|count| Cell::of(count as i64)), &times].concat());
    rows.finish()
}

fn verify(call: &Call) -> Cell<'static> {
    let space = Space::for_managing(call.required(0, "space"));
    let (mut rows, mut scratch) = (call.rows(), Scratch::new());
    maintain::verify(&space, &mut |problem, detail| {
        scratch.run(|| rows.push(&[Cell::text(problem), Cell::text(&text::printable(&detail))]))
    });
    rows.finish()
}

/// Takes a key that is no stored option out of the changes.
fn take<T: DeserializeOwned>(changes: &mut Map<String, Value>, name: &str, hint: &str) -> Option<T> {
    changes.remove(name).map(|value| {
        serde_json::from_value(value).unwrap_or_else(|error| {
            Problem::invalid(format!("cannot set option \"{name}\": {error}")).hint(hint).raise()
        })
    })
}

/// The source and the columns that the changes ask for, if they name any of the three.
fn new_source(space: &Space, changes: &mut Map<String, Value>) -> Option<(Oid, [String; 2])> {
    let [source, item, tag]: [Option<String>; 3] =
        ["source", "item_column", "tag_column"].map(|key| take(changes, key, "Give its name as a string."));
    source.as_ref().or(item.as_ref()).or(tag.as_ref())?;
    let (old, [old_item, old_tag]) =
        space.source().unwrap_or_else(|| Problem::damaged("it has lost its source").raise());
    let look_up = |name: String| {
        let query = "SELECT $1::pg_catalog.regclass";
        sql::catalog(query, &[Cell::text(&name)], |row| row.cell(0).get()).pop().flatten()
    };
    Some((source.and_then(look_up).unwrap_or(old.oid()), [item.unwrap_or(old_item), tag.unwrap_or(old_tag)]))
}

fn alter_space(call: &Call) -> Cell<'static> {
    let mut changes = json_object(call, 1, "options");
    transaction::require_writable(c"tagsim.alter_space()");
    let space = Space::owned(call.required(0, "space"));
    let build = when(take(&mut changes, "build", "Use true or false.").unwrap_or(true));
    let source = new_source(&space, &mut changes);
    // A batch under the old options is of no more use.
    transaction::claim_priority();
    Applier::with(&space, |applier| {
        let binding = source.map(|(source, columns)| Binding::new(source, columns));
        lifecycle::alter(applier, applier.space.options.with(changes), binding, build);
    });
    Cell::VOID
}

fn drop_space(call: &Call) -> Cell<'static> {
    transaction::require_writable(c"tagsim.drop_space()");
    lifecycle::drop_space(&Space::owned(call.required(0, "space")));
    Cell::VOID
}

fn watch(call: &Call) -> Cell<'static> {
    let space = managed(call, c"tagsim.watch()");
    require_tracked(&space);
    let (table, column) = (Class::get(call.required(1, "base_table")), call.required_string(2, "item_column"));
    Applier::with(&space, |applier| {
        if !applier.capture.is_sound() {
            capture::schedule_rebuild(&space);
        }
        applier.capture.declare(&space, &table, &column);
    });
    Cell::VOID
}
