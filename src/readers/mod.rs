//! Reads a space for the SQL functions in `api`.
//!
//! The mathematics is in `tagsim_core::readers`, which works on ids. This module gives it the stored counts and the
//! source's items, and turns the ids in its answers back into tags.

pub mod clusters;
mod dot;
pub mod hashes;
mod items;
mod matrix;
mod names;
pub mod neighbourhood;
mod reader;
pub mod related;
pub mod search;
pub mod senses;
pub mod similar;
pub mod similar_items;
pub mod suggestions;
pub mod typed;
pub mod variants;
pub mod vocabulary;

pub use items::VisibleItems;
pub use reader::Reader;
