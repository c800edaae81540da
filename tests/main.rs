//! Black-box tests: the real binary as server and runner, with real databases, Docker and Chromium.
//!
//! They are one program, since linking each costs more than running it.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "helpers fail their test by panicking")]

mod api;
mod browser;
mod r#loop;
mod support;
