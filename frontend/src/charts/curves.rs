//! Throughput against interactivity, with a line through each series' frontier.

use charming::{
    Chart,
    component::{Axis, Grid},
    datatype::DataPointItem,
    element::{
        AxisLabel, AxisLine, AxisTick, AxisType, ItemStyle, LineStyle, LineStyleType, NameLocation, SplitLine, Symbol,
        TextStyle, Tooltip, Trigger,
    },
    series::{Line, Scatter},
};
use inferwatch_domain::{
    format::number,
    frontier::frontier,
    point::{Metrics, Statistic, keys},
};
use leptos::prelude::*;

use super::canvas::Canvas;

#[derive(Clone, PartialEq)]
pub struct Series {
    pub name: String,
    /// Drawn dashed, with diamonds.
    pub is_unofficial: bool,
    /// Each point's label and metrics.
    pub points: Vec<(String, Metrics)>,
}

/// A series with its colour, and those of its points that have a place on the axes.
struct Plotted {
    name: String,
    is_unofficial: bool,
    colour: &'static str,
    statistic: Statistic,
    dots: Vec<(String, (f64, f64))>,
}

/// Mostly Okabe and Ito's colours, which the colour-blind can tell apart.
const COLOURS: [&str; 8] = ["#1b7fc4", "#e07000", "#009e73", "#cc79a7", "#7c62d6", "#56b4e9", "#b59a00", "#8a8f98"];
/// These two read on both a light and a dark page.
const TEXT: &str = "#7a828e";
const RULE: &str = "rgba(128, 136, 148, 0.2)";

#[component]
pub fn CurveChart(series: Vec<Series>) -> impl IntoView {
    let has_all = |points: &[(String, Metrics)], statistic: &Statistic| {
        points.iter().all(|(_, m)| m.interactivity(*statistic).is_some())
    };
    let shared = Statistic::ALL.into_iter().find(|statistic| series.iter().all(|one| has_all(&one.points, statistic)));
    let plot = |(Series { name, is_unofficial, points }, colour): (Series, &'static str)| {
        let own = || Statistic::ALL.into_iter().find(|statistic| has_all(&points, statistic));
        let statistic = shared.or_else(own).unwrap_or(Statistic::Median);
        let place = |metrics: &Metrics| metrics.interactivity(statistic).zip(metrics.number(keys::OUTPUT_PER_GPU));
        let dots = points.into_iter().filter_map(|(label, metrics)| Some((label, place(&metrics)?))).collect();
        let name = if shared.is_some() { name } else { format!("{name} ({statistic})") };
        Plotted { name, is_unofficial, colour, statistic, dots }
    };
    let plotted: Vec<Plotted> = series.into_iter().zip(COLOURS.into_iter().cycle()).map(plot).collect();

    let x_name = shared.map_or("Interactivity (tok/s/user)".to_owned(), |statistic| {
        format!("Interactivity, {statistic} (tok/s/user)")
    });
    let dots: usize = plotted.iter().map(|one| one.dots.len()).sum();
    let key = |one: &Plotted| {
        view! { <li><i class:dashed=one.is_unofficial style:color=one.colour></i>{one.name.clone()}</li> }
    };
    view! {
        <figure>
            <ul class="legend">{plotted.iter().map(key).collect_view()}</ul>
            <Canvas chart=chart(&plotted, x_name) description=format!("Output throughput against interactivity, {dots} points") />
            <figcaption>
                "Up and to the right is better. A line joins the points of its series that no other beats on both."
                {shared.is_none().then_some(" These series were not published with the same statistic, so compare their interactivity with care.")}
            </figcaption>
        </figure>
    }
}

fn chart(plotted: &[Plotted], x_name: String) -> Chart {
    let frame = Chart::new()
        .animation(false)
        .grid(Grid::new().left(34).right(20).top(14).bottom(30).contain_label(true))
        // ECharts escapes what it fills into a template, so labels stay text.
        .tooltip(Tooltip::new().trigger(Trigger::Item).formatter("{b}"))
        .x_axis(axis(x_name, 28))
        .y_axis(axis("Output throughput (tok/s/GPU)".to_owned(), 46));
    plotted.iter().fold(frame, |chart, one| chart.series(line(one)).series(scatter(one)))
}

fn axis(name: String, gap: i32) -> Axis {
    Axis::new()
        .type_(AxisType::Value)
        .name(name)
        .name_location(NameLocation::Middle)
        .name_gap(gap)
        .name_text_style(TextStyle::new().color(TEXT))
        .axis_label(AxisLabel::new().color(TEXT))
        .axis_line(AxisLine::new().show(false))
        .axis_tick(AxisTick::new().show(false))
        .split_line(SplitLine::new().line_style(LineStyle::new().color(RULE)))
}

fn line(series: &Plotted) -> Line {
    let places: Vec<(f64, f64)> = series.dots.iter().map(|(_, place)| *place).collect();
    let kind = if series.is_unofficial { LineStyleType::Dashed } else { LineStyleType::Solid };
    Line::new()
        .name(&series.name)
        .show_symbol(false)
        .silent(true)
        .line_style(LineStyle::new().color(series.colour).width(2).type_(kind))
        .data(frontier(&places).into_iter().map(|index| vec![places[index].0, places[index].1]).collect())
}

fn scatter(series: &Plotted) -> Scatter {
    let dot = |(label, (x, y)): &(String, (f64, f64))| {
        let figures = format!("{} tok/s/GPU\n{} tok/s/user ({})", number(*y), number(*x), series.statistic);
        DataPointItem::new(vec![*x, *y]).name(format!("{}\n{label}\n{figures}", series.name))
    };
    let (symbol, size) = if series.is_unofficial { (Symbol::Diamond, 11.0) } else { (Symbol::Circle, 8.0) };
    Scatter::new()
        .name(&series.name)
        .symbol(symbol)
        .symbol_size(size)
        .item_style(ItemStyle::new().color(series.colour).opacity(0.9))
        .data(series.dots.iter().map(dot).collect())
}
