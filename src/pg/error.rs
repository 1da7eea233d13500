//! Raises errors and notices, and stops unwinding where PostgreSQL calls us.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

pub use pgrx::PgSqlErrorCode as Code;
use pgrx::pg_sys::panic::{CaughtError, ErrorReportWithLevel};
use pgrx::pg_sys::{self, ErrorData};

use super::text;

#[derive(Clone, Debug)]
pub struct Problem {
    pub code: Code,
    pub message: String,
    detail: Option<String>,
    hint: Option<String>,
    pub kind: Kind,
}

/// What those who catch a problem need to know of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Plain,
    /// The cause lies in what a space has stored.
    Damage,
    /// Work has reached the memory limit, and the rest of its need is unknown.
    PartOfNeed,
}

impl Problem {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), detail: None, hint: None, kind: Kind::Plain }
    }

    pub fn of_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// An argument or an option has a value that we cannot take.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::ERRCODE_INVALID_PARAMETER_VALUE, message)
    }

    /// `range` completes "Set the name ...".
    pub fn out_of_range(name: &str, value: impl fmt::Display, range: &str) -> Self {
        Self::invalid(format!("{name} is {value}, which is out of range")).hint(format!("Set {name} {range}."))
    }

    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(Code::ERRCODE_FEATURE_NOT_SUPPORTED, message)
    }

    pub fn damaged(what: impl fmt::Display) -> Self {
        Self::new(Code::ERRCODE_DATA_CORRUPTED, format!("the stored data of this space is damaged: {what}"))
            .hint("Run tagsim.rebuild() on the space.")
            .in_storage()
    }

    pub fn in_storage(self) -> Self {
        self.of_kind(Kind::Damage)
    }

    /// One of a space's tables no longer has the shape that we gave it.
    pub fn altered(table: &super::Class) -> Self {
        Self::damaged(format!("table {} or one of its indexes was altered", table.quoted()))
            .hint("Undo the change, or drop the space and create it again.")
    }

    pub fn no_thread(cause: impl fmt::Display) -> Self {
        Self::new(Code::ERRCODE_INSUFFICIENT_RESOURCES, format!("could not start a thread: {cause}"))
            .hint("Free some memory, or lower tagsim.max_threads.")
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn or_hint(self, hint: &str) -> Self {
        Self { hint: self.hint.or_else(|| Some(hint.into())), ..self }
    }

    pub fn raise(self) -> ! {
        resume_unwind(Box::new(self))
    }

    pub fn notice(message: impl Into<String>) -> Self {
        Self::new(Code::ERRCODE_SUCCESSFUL_COMPLETION, message)
    }

    /// Sends this to the client as a NOTICE.
    pub fn tell(self) {
        self.report_below_error(pg_sys::NOTICE);
    }

    pub fn warn(self) {
        self.report_below_error(pg_sys::WARNING);
    }

    pub fn log(self) {
        self.report_below_error(pg_sys::LOG);
    }

    fn report_below_error(self, level: u32) {
        // SAFETY: the strings are valid, and PostgreSQL copies them.
        unsafe { pg_sys::ThrowErrorData(&mut self.into_error_data(level)) }
    }

    fn into_error_data(self, level: u32) -> ErrorData {
        let convert = |text: &str| text::to_server(&text::printable(text)).as_ptr().cast_mut();
        ErrorData {
            elevel: level as i32,
            sqlerrcode: self.code as i32,
            message: convert(&self.message),
            detail: self.detail.as_deref().map_or(std::ptr::null_mut(), convert),
            hint: self.hint.as_deref().map_or(std::ptr::null_mut(), convert),
            filename: c"tagsim".as_ptr(),
            ..ErrorData::default()
        }
    }

    /// Runs `work`, and returns what it raises. The caller must then abort the transaction or raise again.
    #[inline]
    pub(super) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Self> {
        catch_unwind(AssertUnwindSafe(work)).map_err(Self::from_panic)
    }

    fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let report = match payload.downcast_ref() {
            Some(CaughtError::PostgresError(report) | CaughtError::ErrorReport(report)) => Some(report),
            _ => payload.downcast_ref::<ErrorReportWithLevel>(),
        };
        if let Some(report) = report {
            // pgrx reads PostgreSQL's messages as UTF-8, and leaves marks that other encodings cannot hold.
            let mend = |text: &str| text.replace(char::REPLACEMENT_CHARACTER, "?");
            let (detail, hint) = (report.detail().map(mend), report.hint().map(mend));
            return Self {
                code: report.sql_error_code(),
                message: mend(report.message()),
                detail,
                hint,
                kind: Kind::Plain,
            };
        }
        payload.downcast_ref::<Self>().cloned().unwrap_or_else(|| {
            let cause = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
            Self::new(Code::ERRCODE_INTERNAL_ERROR, "tagsim met a state that it does not expect")
                .detail(cause.unwrap_or("No cause is known."))
                .hint("Run tagsim.rebuild() on the space. If the error comes back, please report it.")
        })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", text::printable(&self.message))?;
        self.detail.iter().try_for_each(|detail| write!(formatter, " DETAIL: {}", text::printable(detail)))?;
        self.hint.iter().try_for_each(|hint| write!(formatter, " HINT: {}", text::printable(hint)))
    }
}

pub trait OrRaise<T> {
    fn or_raise(self) -> T;
}

impl<T, E: Into<Problem>> OrRaise<T> for Result<T, E> {
    #[inline]
    fn or_raise(self) -> T {
        self.unwrap_or_else(|error| error.into().raise())
    }
}

unsafe extern "C-unwind" {
    /// Declared again without pgrx's guard, which would turn the jump back into a panic.
    fn ThrowErrorData(data: *mut ErrorData);
}

/// Takes no memory but PostgreSQL's reserve for errors.
pub(super) fn end_session_out_of_memory() -> ! {
    let mut data = ErrorData {
        elevel: pgrx::PgLogLevel::FATAL as i32,
        sqlerrcode: Code::ERRCODE_OUT_OF_MEMORY as i32,
        message: c"the system refused tagsim more memory".as_ptr().cast_mut(),
        hint: c"Lower tagsim.max_memory to what is really free.".as_ptr().cast_mut(),
        filename: c"tagsim".as_ptr(),
        ..ErrorData::default()
    };
    // SAFETY: the strings are static, and the process exits without a jump.
    unsafe { ThrowErrorData(&mut data) };
    unreachable!("a fatal error does not return")
}

/// Wraps the body of a function that PostgreSQL calls, so that whatever unwinds becomes its error.
///
/// # Safety
/// The error leaves by `longjmp`, so the caller's frame must hold nothing that needs dropping.
#[inline]
pub unsafe fn boundary<T>(work: impl FnOnce() -> T) -> T {
    let mut data = match Problem::catch(work) {
        Ok(result) => return result,
        Err(problem) => {
            Problem::catch(|| problem.into_error_data(pgrx::PgLogLevel::ERROR as u32)).unwrap_or_else(|_| ErrorData {
                elevel: pgrx::PgLogLevel::ERROR as i32,
                message: c"tagsim could not report its error".as_ptr().cast_mut(),
                ..ErrorData::default()
            })
        }
    };
    // SAFETY: `data` is plain and all else has been dropped.
    unsafe { ThrowErrorData(&mut data) };
    unreachable!("an error does not return")
}
