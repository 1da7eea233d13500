//! Hands libFuzzer's bytes to every decoder.

#![no_main]

#[path = "../crates/core/tests/mathematics/decoders.rs"]
mod decoders;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| decoders::decode_all(bytes));
