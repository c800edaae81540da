//! Reads result files of any known format into [`Record`]s. Formats are told apart by their content.
//!
//! `input` opens folders and archives, `json` and `table` cut a file into rows, `inferencex` and `tools` turn a row
//! into a `draft`, and `session` completes each draft, names its run and hands it on.

mod collect;
mod draft;
mod error;
mod fields;
mod inferencex;
mod input;
mod json;
mod limits;
mod options;
mod session;
mod spool;
mod table;
mod tools;
mod value;

use std::ops::ControlFlow;

pub use collect::{Collected, collect};
use error::Fault;
pub use error::FormatError;
use inferwatch_domain::import::Record;
pub use input::decoded;
pub use limits::*;
pub use options::{Facts, Input, Options};
use session::Session;
pub use table::ColumnMap;

/// The first line of an export. Each line after it is one [`Record`].
pub const EXPORT_HEADER: &str = r#"{"inferwatch_export":1}"#;

/// Why a row is left out whose measurement was tried and gave nothing.
pub const ALL_FAILED: &str = "no request succeeded";

/// Hands each record to `sink` until it breaks. An error can follow records, which must then be thrown away.
pub fn read(
    inputs: &[Input],
    options: &Options,
    sink: &mut dyn FnMut(Record) -> ControlFlow<()>,
) -> Result<(), FormatError> {
    let mut session = Session::new(options, sink);
    let outcome = inputs.iter().try_for_each(|input| input::read(input, &mut session)).and_then(|()| session.finish());
    match outcome.map_err(|fault| fault.at("the import", None)) {
        Err(Fault::Placed(error)) => Err(error),
        _ => Ok(()),
    }
}
