//! The SQL functions, which `sql/install` declares. They check their arguments and hand on.

mod arguments;
mod clusters;
mod feeds;
mod hashes;
mod managing;
mod picture;
mod reader;
mod related;
mod search;
mod senses;
mod similar;
mod similar_items;
mod sources;
mod status;
mod text;
mod variants;
mod vocabulary;
