//! Reads result files of any known format into [`Record`]s. Formats are told apart by their content.
#![allow(dead_code)]

mod collect;
mod error;
mod fields;
mod limits;
mod options;
mod value;

use std::ops::ControlFlow;

pub use collect::{Collected, collect};
pub use error::FormatError;
use inferwatch_domain::import::Record;
pub use limits::*;
pub use options::{Facts, Input, Options};

/// The first line of an export. Each line after it is one [`Record`].
pub const EXPORT_HEADER: &str = r#"{"inferwatch_export":1}"#;

#[derive(Clone, Debug, Default)]
pub struct ColumnMap;

impl ColumnMap {
    pub fn map(&mut self, spec: &str) -> Result<(), FormatError> {
        Err(FormatError::Option(format!("--map {spec}: no such field")))
    }
}

pub fn read(_: &[Input], _: &Options, _: &mut dyn FnMut(Record) -> ControlFlow<()>) -> Result<(), FormatError> {
    Err(FormatError::NoResults(String::new()))
}
