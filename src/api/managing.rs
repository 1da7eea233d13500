//! The functions that create, change and drop spaces.

use serde_json::{Map, Value};
use tagsim_core::Strategy;

use super::sources::{self, Changes, take};
use crate::capture;
use crate::lifecycle::{self, Build};
use crate::maintain::{self, Applier};
use crate::pg::{Call, Cell, Class, Code, Problem, Relation, Scratch, catalog, sql_functions, text, transaction};
use crate::progress::Phase;
use crate::space::{Naming, Options, Space, choice, column};

sql_functions!(create_space, rebuild, refresh, verify, alter_space, drop_space, watch);

fn json_object(call: &Call, name: &str) -> Map<String, Value> {
    let json = call.required_string(name);
    serde_json::from_str(&json).unwrap_or_else(|_| {
        Problem::invalid(format!("{name} is {json}, which is not a JSON object"))
            .hint("Write it as {\"name\": value}.")
            .raise()
    })
}

/// The space that the argument `space` names, for its owner to change.
fn managed(call: &Call, function: &std::ffi::CStr) -> Space {
    transaction::require_writable(function);
    Space::for_managing(call.required("space"))
}

fn when(builds_now: bool) -> Build {
    if builds_now { Build::Now } else { Build::Later }
}

fn create_space(call: &Call) -> Cell<'_> {
    transaction::require_writable(c"tagsim.create_space()");
    let mut options = Options {
        top_k: call.get("top_k"),
        min_similarity: call.required("min_similarity"),
        min_count: call.required("min_count"),
        max_tags_per_item: call.required("max_tags_per_item"),
        maintenance: choice("maintenance", &call.required_string("maintenance")),
        method: choice("method", &call.required_string("method")),
        ..Options::default()
    };
    // Before ALTER EXTENSION UPDATE there are no such arguments.
    if call.has("tolerance") {
        options.tolerance = call.required("tolerance");
        options.weighting = choice("weighting", &call.required_string("weighting"));
    }
    let options =
        options.checked().with(Map::from_iter([("hash_options".into(), json_object(call, "hash_options").into())]));
    let (build, if_not_exists) = (when(call.required("build")), call.required("if_not_exists"));

    let given = call.required_string("name");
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

    let (binding, naming) = sources::given(call);
    let space = lifecycle::create(namespace, &name, &binding, &options);
    Applier::with(&space, |applier| {
        if naming.is_some() {
            name_tags(&applier.space, naming);
        }
        lifecycle::start(applier, build);
    });
    Cell::of(space.table)
}

fn name_tags(space: &Space, naming: Option<Naming>) {
    lifecycle::set_names(space, naming.as_ref());
    let Some(Naming { table, key, name }) = naming.filter(|naming| b"rpm".contains(&naming.table.kind())) else {
        return;
    };
    for name in [key, name].iter().filter(|name| !capture::has_index(&table, column(&table, name).number, Vec::new())) {
        Problem::notice(format!("each reader that takes or returns names will scan {}", table.quoted()))
            .hint(format!("Run CREATE INDEX ON {} ({}).", table.quoted(), text::quote_name(name)))
            .tell();
    }
}

fn rebuild(call: &Call) -> Cell<'_> {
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

fn refresh(call: &Call) -> Cell<'_> {
    let space = managed(call, c"tagsim.refresh()");
    let strategy: Strategy = choice("strategy", &call.required_string("strategy"));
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
    let mut rows = call.rows();
    rows.push_named(|column| match column {
        "strategy" => call.memory().text(used),
        "items" => Cell::of(report.items as i64),
        "changed_counts" => Cell::of(report.changed_counts as i64),
        "new_tags" => Cell::of(report.new_tags as i64),
        "dirty_tags" => Cell::of(report.dirty_tags as i64),
        "lists_written" => Cell::of(report.lists_written as i64),
        "load_ms" => milliseconds(&[Phase::Reading]),
        "compute_ms" => milliseconds(&[Phase::Counting, Phase::Scoring]),
        "write_ms" => milliseconds(&[Phase::Writing]),
        _ => Cell::NULL,
    });
    rows.finish()
}

fn verify(call: &Call) -> Cell<'_> {
    let space = Space::for_managing(call.required("space"));
    let (mut rows, mut scratch) = (call.rows(), Scratch::new());
    maintain::verify(&space, &mut |problem, detail| {
        scratch.run(|memory| rows.push(&[memory.text(problem), memory.text(&text::printable(&detail))]))
    });
    rows.finish()
}

fn alter_space(call: &Call) -> Cell<'_> {
    let mut changes = json_object(call, "options");
    transaction::require_writable(c"tagsim.alter_space()");
    let space = Space::owned(call.required("space"));
    let build = when(take(&mut changes, "build", "Use true or false.").unwrap_or(true));
    let sources = Changes::take(&mut changes);
    // A batch under the old options is of no more use.
    transaction::claim_priority();
    Applier::with(&space, |applier| {
        let binding = sources.binding(&applier.space);
        if let Some(naming) = sources.naming(&applier.space, binding.as_ref()) {
            name_tags(&applier.space, naming);
        }
        lifecycle::alter(applier, applier.space.options.with(changes), binding, build);
    });
    Cell::VOID
}

fn drop_space(call: &Call) -> Cell<'_> {
    transaction::require_writable(c"tagsim.drop_space()");
    lifecycle::drop_space(&Space::owned(call.required("space")));
    Cell::VOID
}

fn watch(call: &Call) -> Cell<'_> {
    let space = managed(call, c"tagsim.watch()");
    require_tracked(&space);
    let (table, column) = (Class::get(call.required("base_table")), call.required_string("item_column"));
    Applier::with(&space, |applier| {
        if !applier.capture.is_sound() {
            capture::schedule_rebuild(&space);
        }
        applier.capture.declare(&space, &table, &column);
    });
    Cell::VOID
}
