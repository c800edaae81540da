//! Printing results, for people or for programs.

use std::io::{ErrorKind, Write};

use anyhow::Result;
use serde::Serialize;

#[derive(Clone, Copy, clap::Args)]
pub struct Output {
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value = "table", env = "INFERWATCH_FORMAT")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

impl Output {
    pub fn print(self, value: &impl Serialize, for_people: impl FnOnce() -> String) -> Result<()> {
        print(&if self.is_json() { serde_json::to_string_pretty(value)? } else { for_people() })
    }

    pub fn is_json(self) -> bool {
        matches!(self.format, Format::Json)
    }
}

pub fn print(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{}", text.trim_end()) {
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

/// A longer cell overflows, rather than padding every other row to its length.
const MAX_WIDTH: usize = 200;

/// Lines up cells in columns. Those from `first_number` on are set to the right.
pub fn table(rows: &[Vec<String>], first_number: usize) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0).min(MAX_WIDTH)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let cell = |(column, (text, width)): (usize, (&String, &usize))| {
        if column < first_number { format!("{text:<width$}") } else { format!("{text:>width$}") }
    };
    let line = |row: &Vec<String>| {
        row.iter().zip(&widths).enumerate().map(cell).collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
