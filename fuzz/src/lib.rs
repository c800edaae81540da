//! What must hold of each parser, whatever its input. A target panics where that fails.
//!
//! `scripts/fuzz.sh` runs them under libFuzzer, and this crate's tests on seeded mutations of `seeds/`.

#![allow(clippy::unwrap_used, reason = "a panic is how a target reports")]

mod help;
mod images;
mod others;
mod results;
mod stream;

/// Says whether the parser accepted the input.
pub type Target = fn(&[u8]) -> bool;

/// Each by the name of its folder of seeds.
pub const TARGETS: [(&str, Target); 6] = [
    ("reference", images::reference),
    ("tags", images::tags),
    ("results", results::check),
    ("stream", stream::check),
    ("help", help::check),
    ("others", others::check),
];

#[cfg(test)]
mod tests;
