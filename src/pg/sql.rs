//! Runs SQL, and streams its rows to us without storing or copying them.

use std::ffi::c_int;

use foldhash::HashMap;
use pgrx::pg_sys::{self, Oid};

use super::call::column_types;
use super::{Cell, Scratch, Tuple, backend_local, boundary, text};

/// Runs commands, each under a new snapshot.
pub fn run(commands: &str) {
    execute(commands, &[], Snapshot::NewForEach, &mut |_| true);
}

/// Runs GRANT and REVOKE commands without firing event triggers, so that another tool's cannot fail them.
pub fn change_grants(commands: &str) {
    // SAFETY: the parser gives a list of raw statements, and each one's tag is checked.
    unsafe {
        for raw in super::list_items::<pg_sys::RawStmt>(pg_sys::pg_parse_query(text::to_server(commands).as_ptr())) {
            assert!(pgrx::is_a(raw.stmt, pg_sys::NodeTag::T_GrantStmt), "a command grants or revokes");
            pg_sys::ExecuteGrantStmt(raw.stmt.cast());
            pg_sys::CommandCounterIncrement();
        }
    }
}

/// Visits a query's rows under the active snapshot, until `visit` returns false. What it allocates is freed after each.
pub fn query_while(query: &str, parameters: &[Cell], mut visit: impl FnMut(Tuple) -> bool) {
    execute(query, parameters, Snapshot::Active, &mut visit);
}

pub fn query(query: &str, parameters: &[Cell], mut visit: impl FnMut(Tuple)) {
    query_while(query, parameters, |row| {
        visit(row);
        true
    });
}

/// Like `query`, for a short one that this backend repeats. It keeps one plan for any parameters, which PostgreSQL makes
/// anew when the tables, the policies or the user call for that.
pub fn repeated_query(query: &str, parameters: &[Cell], mut visit: impl FnMut(Tuple)) {
    backend_local! {
        /// None is ever freed, since a policy could call in here while its plan runs.
        static PLANS: HashMap<(String, Vec<Oid>), pg_sys::SPIPlanPtr> = HashMap::default();
    }
    let mut key = (query.to_owned(), parameters.iter().map(|cell| cell.type_oid).collect::<Vec<_>>());
    let mut visit = |row: Tuple| {
        visit(row);
        true
    };
    // SAFETY: SPI is connected, and the plan is for the types of these parameters.
    connected(parameters, Snapshot::Active, &mut visit, |options| unsafe {
        let plan = PLANS.with(|plans| plans.get(&key).copied()).unwrap_or_else(|| {
            let (query, count, generic) = (text::to_server(query), key.1.len() as _, pg_sys::CURSOR_OPT_GENERIC_PLAN);
            let plan = pg_sys::SPI_prepare_cursor(query.as_ptr(), count, key.1.as_mut_ptr(), generic as _);
            assert!(pg_sys::SPI_keepplan(plan) == 0, "SPI keeps a plan");
            PLANS.with(|plans| plans.insert(key, plan));
            plan
        });
        pg_sys::SPI_execute_plan_extended(plan, options)
    });
}

/// The rows of a query on the catalogs, as they are now, whatever the transaction's snapshot.
pub fn catalog<T>(select: &str, parameters: &[Cell], mut read: impl FnMut(Tuple) -> T) -> Vec<T> {
    let mut rows = Vec::new();
    super::transaction::with_latest_snapshot(|| query(select, parameters, |row| rows.push(read(row))));
    rows
}

#[derive(PartialEq)]
enum Snapshot {
    /// The commands may write, and each one sees those before it.
    NewForEach,
    /// The query only reads.
    Active,
}

#[repr(C)]
struct Receiver<'a> {
    methods: pg_sys::DestReceiver,
    types: Vec<Oid>,
    scratch: Scratch,
    visit: &'a mut dyn FnMut(Tuple) -> bool,
}

pub(super) fn parameter_list(parameters: &[Cell]) -> pg_sys::ParamListInfo {
    // PostgreSQL itself never passes an empty list, and extensions such as Citus crash on one.
    if parameters.is_empty() {
        return std::ptr::null_mut();
    }
    // SAFETY: the list has room for each parameter.
    unsafe {
        let list = pg_sys::makeParamList(parameters.len() as c_int);
        for (parameter, cell) in (*list).params.as_mut_slice(parameters.len()).iter_mut().zip(parameters) {
            let (value, isnull) = cell.datum_for(cell.type_oid);
            *parameter = pg_sys::ParamExternData {
                value,
                isnull,
                pflags: pg_sys::PARAM_FLAG_CONST as u16,
                ptype: cell.type_oid,
            };
        }
        list
    }
}

fn execute(sql: &str, parameters: &[Cell], snapshot: Snapshot, visit: &mut dyn FnMut(Tuple) -> bool) {
    // SAFETY: SPI is connected.
    connected(parameters, snapshot, visit, |options| unsafe {
        pg_sys::SPI_execute_extended(text::to_server(sql).as_ptr(), options)
    });
}

/// Calls `run` while SPI is connected, and expects a status of SPI from it.
fn connected(
    parameters: &[Cell],
    snapshot: Snapshot,
    visit: &mut dyn FnMut(Tuple) -> bool,
    run: impl FnOnce(&pg_sys::SPIExecuteOptions) -> c_int,
) {
    let methods = pg_sys::DestReceiver {
        receiveSlot: Some(receive),
        rStartup: Some(start),
        rShutdown: Some(end),
        rDestroy: Some(end),
        // SPI expects a table of rows for its own kind, and reports DestNone as a utility command.
        mydest: pg_sys::CommandDest::DestTuplestore,
    };
    let mut receiver = Receiver { methods, types: Vec::new(), scratch: Scratch::new(), visit };
    // SAFETY: the receiver outlives the connection.
    unsafe {
        pg_sys::SPI_connect();
        let options = pg_sys::SPIExecuteOptions {
            params: parameter_list(parameters),
            read_only: snapshot == Snapshot::Active,
            dest: (&raw mut receiver).cast(),
            ..Default::default()
        };
        let status = run(&options);
        assert!(status >= 0, "SPI refused a query with status {status}");
        pg_sys::SPI_finish();
    }
}

unsafe extern "C-unwind" fn start(receiver: *mut pg_sys::DestReceiver, _: c_int, columns: pg_sys::TupleDesc) {
    // SAFETY: `methods` is the first field of the `Receiver` that `execute` passed.
    unsafe { boundary(|| (*receiver.cast::<Receiver>()).types = column_types(columns)) }
}

unsafe extern "C-unwind" fn receive(slot: *mut pg_sys::TupleTableSlot, receiver: *mut pg_sys::DestReceiver) -> bool {
    // SAFETY: as in `start`, which recorded the types of this slot.
    unsafe {
        let Receiver { types, scratch, visit, .. } = &mut *receiver.cast::<Receiver>();
        boundary(|| scratch.run(|memory| visit(Tuple::new(slot, types, memory))))
    }
}

unsafe extern "C-unwind" fn end(_: *mut pg_sys::DestReceiver) {}
