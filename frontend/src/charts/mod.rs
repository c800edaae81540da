//! Charts. ECharts draws them from charming's types; hovering, zooming and the legend are ours, so they are accessible
//! HTML and live in the address.

mod canvas;
mod frame;
mod options;
mod plot;
mod pointer;
mod ranking;
mod style;

pub use frame::Zoom;
pub use plot::{Axis, Dot, Plot, Series, plot_view, save_plot};
pub use ranking::{Rank, Ranking, ranking_view, save_ranking};
pub use style::{Layer, Style};
