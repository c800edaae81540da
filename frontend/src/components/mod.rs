//! The parts that pages share.

mod comparison;
mod comparison_plot;
mod controls;
mod form;
mod jobs;
mod labels;
mod layout;
mod live;
mod remote;
mod shell;
mod table;

pub use comparison::*;
pub use comparison_plot::curves_plot;
pub use controls::*;
pub use form::*;
pub use jobs::*;
pub use labels::*;
pub use layout::*;
pub use live::*;
pub use remote::Remote;
pub use shell::*;
pub use table::Table;
