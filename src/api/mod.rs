//! The SQL functions, which `sql/install` declares. They check their arguments and hand on.

mod managing;
mod reader;
mod similar;
mod status;
mod text;
