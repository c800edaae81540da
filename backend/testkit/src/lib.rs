//! What tests need from the machine. Where it is missing a test says so loudly and passes, except in CI, where it fails.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

/// `Some` if `is_there`; else the caller should return.
pub fn need(what: &str, is_there: bool) -> Option<()> {
    if !is_there {
        assert!(std::env::var_os("CI").is_none(), "CI must provide {what}");
        // Straight to stderr, which the test harness does not capture.
        let _ =
            writeln!(std::io::stderr(), "SKIPPED {}: needs {what}", std::thread::current().name().unwrap_or("a test"));
    }
    is_there.then_some(())
}

/// Needs a command that succeeds, such as `docker version`.
pub fn program(name: &str, args: &[&str]) -> Option<()> {
    need(
        &format!("a working `{name}`"),
        Command::new(name).args(args).output().is_ok_and(|output| output.status.success()),
    )
}

/// A path in the folder `shared` beside the checkout, which holds other people's files.
pub fn shared(path: &str) -> Option<PathBuf> {
    let full = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").join(path);
    need(&format!("../shared/{path}"), full.exists()).map(|()| full)
}

/// A new, empty database, dropped with this value.
pub struct Postgres {
    pub url: String,
    server: String,
    name: String,
}

impl Postgres {
    pub fn create() -> Option<Self> {
        let server = std::env::var("INFERWATCH_TEST_POSTGRES").unwrap_or_default();
        need("PostgreSQL (set INFERWATCH_TEST_POSTGRES=postgres://USER@HOST:PORT)", !server.is_empty())?;
        let name = format!("inferwatch_test_{:016x}", fastrand::u64(..));
        let database = Self { url: format!("{server}/{name}"), server, name };
        assert!(database.run(&format!("CREATE DATABASE {}", database.name)), "psql cannot create a database");
        Some(database)
    }

    fn run(&self, sql: &str) -> bool {
        let server = format!("{}/postgres", self.server);
        Command::new("psql").args([&server, "--quiet", "--command", sql]).status().is_ok_and(|status| status.success())
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.run(&format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}
