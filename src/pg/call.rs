//! The arguments and results of the functions that `sql/install` declares.

use std::ffi::CStr;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum, Oid};

use super::{Cell, Code, FromCell, Memory, Problem, text};

/// Exports each `fn(&Call) -> Cell` under its own name.
macro_rules! sql_functions {
    ($($name:ident),* $(,)?) => {$(
        #[allow(unsafe_code)]
        const _: () = {
            #[unsafe(export_name = concat!("pg_finfo_tagsim_", stringify!($name)))]
            extern "C" fn convention() -> &'static pgrx::pg_sys::Pg_finfo_record {
                &pgrx::pg_sys::Pg_finfo_record { api_version: 1 }
            }

            #[unsafe(export_name = concat!("tagsim_", stringify!($name)))]
            unsafe extern "C-unwind" fn entry(info: pgrx::pg_sys::FunctionCallInfo) -> pgrx::pg_sys::Datum {
                // SAFETY: PostgreSQL made `info`, and this frame holds nothing else.
                unsafe { $crate::pg::boundary(|| $crate::pg::Call::answer(info, $name)) }
            }
        };
    )*};
}
pub(crate) use sql_functions;

pub struct Call {
    pub(super) info: pg_sys::FunctionCallInfo,
    memory: Memory,
}

struct Parameter<'a> {
    name: &'a [u8],
    type_oid: Oid,
}

impl Call {
    /// # Safety
    /// `info` must be that of the running call.
    #[inline]
    pub unsafe fn answer(info: pg_sys::FunctionCallInfo, function: fn(&Call) -> Cell<'_>) -> Datum {
        /// Also after an error, by when all that the function held has been dropped.
        struct HandBack;
        impl Drop for HandBack {
            #[inline]
            fn drop(&mut self) {
                super::allocator::hand_back();
            }
        }
        let _hand_back = HandBack;
        // SAFETY: the caller's context outlasts the call.
        let result = function(&Self { info, memory: unsafe { Memory::current() } }).datum;
        // SAFETY: as the caller promises. The trigger manager takes a null pointer, but no null flag.
        unsafe { (*info).isnull = result.is_none() && !pgrx::called_as_trigger(info) };
        result.unwrap_or(Datum::null())
    }

    /// The caller's memory, where a result belongs.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    pub fn has_arguments(&self) -> bool {
        // SAFETY: the call is running.
        unsafe { (*self.info).nargs > 0 }
    }

    /// The names and types of the arguments. They are looked up once for each call site in a query.
    fn parameters(&self) -> &[Parameter<'_>] {
        // SAFETY: the call is running, and nothing else uses its `fn_extra`. That lasts as long as `fn_mcxt`, which keeps
        // all that is allocated here. A function with named arguments has a name for each, with its inputs first.
        unsafe {
            let (function, count) = ((*self.info).flinfo, (*self.info).nargs as usize);
            if (*function).fn_extra.is_null() {
                let outer = pg_sys::MemoryContextSwitchTo((*function).fn_mcxt);
                let row =
                    pg_sys::SearchSysCache1(pg_sys::SysCacheIdentifier::PROCOID as i32, (*function).fn_oid.into());
                assert!(!row.is_null(), "the running function exists");
                let (mut types, mut names, mut modes) = (null_mut(), null_mut(), null_mut());
                pg_sys::get_func_arg_info(row, &mut types, &mut names, &mut modes);
                pg_sys::ReleaseSysCache(row);
                assert!(!names.is_null(), "the function names its arguments");
                let parameters = pg_sys::palloc(count * size_of::<Parameter>()).cast::<Parameter>();
                for index in 0..count {
                    let type_oid = pg_sys::getBaseType(pg_sys::get_fn_expr_argtype(function, index as i32));
                    let name = CStr::from_ptr(*names.add(index)).to_bytes();
                    parameters.add(index).write(Parameter { name, type_oid });
                }
                pg_sys::MemoryContextSwitchTo(outer);
                (*function).fn_extra = parameters.cast();
            }
            std::slice::from_raw_parts((*function).fn_extra.cast(), count)
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.parameters().iter().any(|parameter| parameter.name == name.as_bytes())
    }

    /// The argument that the function's SQL declares under this name.
    pub fn argument(&self, name: &str) -> Cell<'_> {
        let parameters = self.parameters();
        let Some(index) = parameters.iter().position(|parameter| parameter.name == name.as_bytes()) else {
            Problem::new(Code::ERRCODE_UNDEFINED_PARAMETER, format!("the function has no argument {name}"))
                .hint("Run ALTER EXTENSION tagsim UPDATE.")
                .raise()
        };
        // SAFETY: each parameter has an argument, to which the parser gave the type that its expression reports.
        unsafe {
            let argument = (*self.info).args.as_slice(parameters.len())[index];
            Cell::new(parameters[index].type_oid, argument.value, argument.isnull, Some(&self.memory))
        }
    }

    pub fn get<T: FromCell>(&self, name: &str) -> Option<T> {
        self.argument(name).get()
    }

    /// An argument that must not be null.
    pub fn required<T: FromCell>(&self, name: &str) -> T {
        self.get(name).unwrap_or_else(|| null_argument(name))
    }

    pub fn required_string(&self, name: &str) -> String {
        self.argument(name).string().unwrap_or_else(|| null_argument(name))
    }

    fn result_columns(&self) -> pg_sys::TupleDesc {
        let mut columns = null_mut();
        // SAFETY: the call is running.
        let class = unsafe { pg_sys::get_call_result_type(self.info, null_mut(), &mut columns) };
        assert!(class == pg_sys::TypeFuncClass::TYPEFUNC_COMPOSITE, "the function returns rows");
        columns
    }

    /// Starts the result of a function that returns a table.
    pub fn rows(&self) -> Rows {
        // SAFETY: the node's tag is checked, and the store and its descriptor go into the context of the query.
        unsafe {
            let set = (*self.info).resultinfo.cast::<pg_sys::ReturnSetInfo>().as_mut();
            let allows = |set: &pg_sys::ReturnSetInfo, mode| set.allowedModes & mode as i32 != 0;
            let set = set.filter(|set| set.type_ == pg_sys::NodeTag::T_ReturnSetInfo);
            let Some(set) = set.filter(|set| allows(set, pg_sys::SetFunctionReturnMode::SFRM_Materialize)) else {
                Problem::unsupported("set-valued function called in context that cannot accept a set").raise()
            };
            let outer = pg_sys::MemoryContextSwitchTo((*set.econtext).ecxt_per_query_memory);
            // The executor already knows the columns, unless the call stands in a select list.
            let known = set.expectedDesc;
            let columns = if known.is_null() { self.result_columns() } else { pg_sys::CreateTupleDescCopy(known) };
            let random = allows(set, pg_sys::SetFunctionReturnMode::SFRM_Materialize_Random);
            let store = pg_sys::tuplestore_begin_heap(random, false, pg_sys::work_mem);
            pg_sys::MemoryContextSwitchTo(outer);
            (set.returnMode, set.setResult, set.setDesc) =
                (pg_sys::SetFunctionReturnMode::SFRM_Materialize, store, columns);
            Rows { store, columns, types: column_types(columns) }
        }
    }
}

fn null_argument(name: &str) -> ! {
    Problem::new(Code::ERRCODE_INVALID_PARAMETER_VALUE, format!("{name} must not be null"))
        .hint(format!("Give {name} a value."))
        .raise()
}

/// # Safety
/// The descriptor must be valid.
pub(super) unsafe fn column_types(columns: pg_sys::TupleDesc) -> Vec<Oid> {
    // SAFETY: as the caller promises.
    unsafe { pgrx::PgTupleDesc::from_pg_unchecked(columns) }.iter().map(|column| column.atttypid).collect()
}

/// The datums and null flags of a row with these types.
pub(super) fn row_datums(types: &[Oid], cells: &[Cell]) -> (Vec<Datum>, Vec<bool>) {
    assert!(types.len() == cells.len(), "a row has a cell for each column");
    cells.iter().zip(types).map(|(cell, &type_oid)| cell.datum_for(type_oid)).unzip()
}

pub struct Rows {
    store: *mut pg_sys::Tuplestorestate,
    columns: pg_sys::TupleDesc,
    types: Vec<Oid>,
}

impl Rows {
    pub fn columns(&self) -> usize {
        self.types.len()
    }

    pub fn column_type(&self, index: usize) -> Oid {
        self.types[index]
    }

    /// Adds a row, with what `cell` gives for each column's name.
    pub fn push_named<'a>(&mut self, mut cell: impl FnMut(&str) -> Cell<'a>) {
        // SAFETY: the descriptor lasts as long as the query, and a name ends with a zero.
        let cells: Vec<_> = unsafe {
            let columns = pgrx::PgTupleDesc::from_pg_unchecked(self.columns);
            columns.iter().map(|column| cell(&text::from_server(column.attname.data.as_ptr()))).collect()
        };
        self.push(&cells);
    }

    pub fn push(&mut self, cells: &[Cell]) {
        pgrx::check_for_interrupts!();
        let (mut datums, mut nulls) = row_datums(&self.types, cells);
        // SAFETY: the datums match the descriptor, and are copied.
        unsafe { pg_sys::tuplestore_putvalues(self.store, self.columns, datums.as_mut_ptr(), nulls.as_mut_ptr()) }
    }

    /// What the function itself returns.
    pub fn finish(self) -> Cell<'static> {
        Cell::NULL
    }
}
