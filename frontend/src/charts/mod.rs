mod canvas;
mod curves;

pub use curves::{CurveChart, Series};
