//! `/historical`: each curve's progress at one interactivity, with the images and change points behind it.

use std::sync::Arc;

use inferwatch_domain::{
    api::dashboard::Index,
    dashboard::{Horizontal, Row, Spacing, Step, best_of, figure, grouped, progress},
    format::{number, percent},
    history::ChangePoint,
    point::PointKey,
};
use leptos::prelude::*;

use crate::{
    address,
    api::{self, Rows},
    charts::{Axis, Dot, Plot, Series, Style, plot_view, save_plot},
    components::*,
    export::{Record, save_csv},
    results::*,
    settings::{lang, tr},
};

struct History {
    index: Arc<Index>,
    chosen: Chosen,
    metric: Metric,
    target: f64,
    statistic: &'static str,
    lines: Lines,
    /// Each line's events, oldest first.
    events: Vec<Vec<Event>>,
    /// Every curve's own, whichever lines are drawn, newest first.
    listed: Vec<Event>,
}

struct Event {
    date: chrono::NaiveDate,
    row: Row,
    style: Style,
    value: Option<f64>,
    /// Against the line's last value, in percent.
    change: Option<f64>,
    old_image: Option<String>,
    change_point: Option<ChangePoint>,
}

const USUAL_TARGET: f64 = 35.0;

pub fn page() -> AnyView {
    let selection = Selection::new(Overlays::NONE);
    let rows = Remote::new(move || selection.chosen.get().map(|it| api::history(&it.model.name, it.workload)));
    let moves = Remote::new(move || selection.chosen.get().map(|it| api::change_points(&it.model.name, it.workload)));
    let history =
        derived(move || Some(History::of(selection.loaded()?, &*rows.get()?, &moves.get().unwrap_or_default())));
    let plot = derived(move || Some(plot(history.get()?)));
    let csv = move || _ = history.get().inspect(|history| save_csv(&history.title(), history.records()));
    let png = move || {
        _ = history.get().zip(plot.get()).inspect(|(it, plot)| save_plot(plot, &it.title(), &it.chosen.as_of()))
    };

    let is_loaded = Memo::new(move |_| history.with(Option::is_some));
    let body = live(move || {
        if !is_loaded.get() {
            return block("card whole-height", vec![selection.status(rows)]);
        }
        let target =
            typed("c_ivtarget", "number", tr("Target interactivity", "目标交互速度"), &USUAL_TARGET.to_string());
        let switches = maybe(move || {
            history.get().map(|it| parts(vec![it.lines.control(), toggle("i_log", tr("Log", "对数"), is_log())]))
        });
        let toolbar = vec![
            maybe(move || Some(history.get()?.metric.controls())),
            span("muted", tr("at", "于")),
            target,
            span("muted", "tok/s/user"),
            block("actions", vec![switches]),
        ];
        let note = tr(
            "Lines step at each publication and break where a curve did not span the target. Solid marks are new images and change points.",
            "每次发布形成一个台阶，曲线未覆盖目标速度时断开。实心标记表示新镜像或变化点。",
        );
        let chart = vec![
            block("toolbar", toolbar),
            plot_view(move || plot.get(), || None),
            maybe(move || history.get()?.nothing_to_draw()),
            paragraph("note", note),
        ];
        let side = block("card flush side", vec![maybe(move || Some(history.get()?.table()))]);
        html! { <div class="beside whole-height" aria-busy=move || rows.is_stale().to_string()>{block("card plot", chart)}{side}</div> }
    });
    let rows = move || rows.get();
    let heading = heading(
        tr("History", "历史"),
        vec![selection.controls(), prices_menu(selection.index, rows)],
        exports(move || selection.lasting_address(false), csv, png),
    );
    block("screen", vec![heading, filter_bar(selection.index, rows), selection.notice(), body])
}

fn is_log() -> bool {
    address::switch("i_log").unwrap_or_default()
}

impl History {
    fn of((index, chosen): (Arc<Index>, Chosen), rows: &Rows, moves: &[ChangePoint]) -> Self {
        let (rows, prices) = (filtered(rows), Prices::current(index.clone()));
        let (metric, lines) = (Metric::chosen(&[&rows]), Lines::among(&rows));
        let (statistic, _) = statistics(&[&rows], Horizontal::Interactivity, chosen.workload);
        let target = address::positive("c_ivtarget").unwrap_or(USUAL_TARGET);
        let systems = progress(&Vec::from_iter(rows.iter().map(Arc::as_ref)), target, metric.tokens, statistic);
        let event = |Step { date, throughput, row, old_image, before }: Step| {
            let [value, before] =
                [throughput, before].map(|it| metric.quantity.of(it?, prices.of(&row.system.hardware)));
            let curve = row.source.point().as_ref().map(|point| PointKey::curve(&point.key()));
            Event {
                date,
                style: lines.style(&row.system),
                value,
                change: value.zip(before).map(|(value, before)| (value / before - 1.0) * 100.0),
                old_image: old_image.map(str::to_owned),
                change_point: moves.iter().find(|it| it.date == date && Some(&it.curve) == curve.as_ref()).cloned(),
                row: row.clone(),
            }
        };
        let measured = systems.iter().filter(|steps| !steps.is_empty()).map(Vec::as_slice);
        let events = grouped(measured, |steps| lines.key(&steps[0].row.system))
            .into_iter()
            .map(|line| best_of(&line).into_iter().map(event).collect());
        let mut listed = Vec::from_iter(systems.iter().flatten().cloned().map(event));
        listed.retain(|event| event.value.is_some() || event.is_notable());
        listed.sort_by_key(|event| std::cmp::Reverse(event.date));
        Self { events: events.collect(), listed, index, chosen, metric, target, statistic, lines }
    }

    fn title(&self) -> String {
        let (view, target) = (self.chosen.title(), number(self.target));
        say!("{view} at {target} tok/s/user, over time", "{view}，{target} tok/s/user 的历史")
    }

    fn nothing_to_draw(&self) -> Option<AnyView> {
        let mut speeds = self
            .events
            .iter()
            .flatten()
            .filter_map(|it| it.row.nearest_latency(Horizontal::Interactivity, self.statistic));
        let Some((near, _)) = speeds.next_back() else { return Some(no_match()) };
        let (target, near) = (number(self.target), figure(near));
        let advice = say!(
            "A measured point lies at {near} tok/s/user. Try a target near it.",
            "有一个测点位于 {near} tok/s/user，请试试附近的目标值。"
        );
        let title = say!("No curve spans {target} tok/s/user", "没有曲线覆盖 {target} tok/s/user");
        self.events.iter().flatten().all(|event| event.value.is_none()).then(|| empty(&title, &advice, ""))
    }

    fn table(&self) -> AnyView {
        Table::of("events", &self.listed)
            .text(tr("Published", "发布"), |event| event.date.to_string())
            .shown(|event| {
                let image = event
                    .row
                    .source
                    .image
                    .as_deref()
                    .and_then(|image| image.rsplit(':').next())
                    .filter(|_| event.old_image.is_some());
                let detail = image.map_or(event.date.to_string(), |image| format!("{} · → {image}", event.date));
                names::system_cell(&self.index, &event.row.system, event.style, detail)
            })
            .number(&self.metric.column(), self.metric.format(), |event| event.value)
            .number("Δ", percent, |event| event.change)
            .plain("", "", |event| {
                let verdict = event.change_point.as_ref().map_or_else(nothing, |it| verdict_badge(it.verdict));
                let run = event.row.source.run().map(|run| link(format!("/runs/{run}"), tr("Run", "运行")));
                block("links", [verdict].into_iter().chain(run).collect())
            })
            .view()
    }

    fn records(&self) -> Vec<Record> {
        let header =
            format!("{} tokens at {} tok/s/user ({})", self.metric.tokens_key(), self.target, self.metric.unit());
        let record = |event: &Event| {
            (system_record(&event.row.system).text("date", &event.date.to_string()).number(&header, event.value))
                .number("change (%)", event.change)
                .text("change point", &event.change_point.as_ref().map(|it| it.verdict.to_string()).unwrap_or_default())
                .text("image", event.row.source.image.as_deref().unwrap_or_default())
                .text("previous image", event.old_image.as_deref().unwrap_or_default())
                .text("run URL", event.row.source.run_url.as_deref().unwrap_or_default())
        };
        self.listed.iter().map(record).collect()
    }

    fn tip(&self, event: &Event) -> AnyView {
        let image = named_image(event.row.source.image.as_deref(), false);
        let image = match &event.old_image {
            Some(old) => from_to(named_image(Some(old), false), image),
            None => image,
        };
        let why = event
            .change_point
            .as_ref()
            .map(|it| html! { <span>{verdict_badge(it.verdict)}" "{it.reason.text(lang())}</span> });
        html! {
            <strong>{event.style.swatch()}{names::system(&self.index, &event.row.system)}</strong>
            <span><b>{event.value.map(self.metric.format())}</b>" "{self.metric.unit().trim_start_matches('$')}" "{event.change.map(percent)}</span>
            <small>{event.date.to_string()}</small><small>{image}</small>{why}
        }
    }
}

impl Event {
    fn is_notable(&self) -> bool {
        self.old_image.is_some() || self.change_point.is_some()
    }
}

fn plot(history: Arc<History>) -> Plot {
    let (mut series, mut first_id) = (Vec::new(), 0);
    for events in &history.events {
        let (mut line, mut dots, mut held) = (Vec::new(), Vec::new(), f64::NAN);
        for (id, event) in (first_id..).zip(events) {
            let (x, y) = (f64::from(event.date.to_epoch_days()), event.value.unwrap_or(f64::NAN));
            line.extend([(x, held), (x, y)]);
            dots.extend(event.value.map(|y| Dot { x, y, id, is_minor: !event.is_notable() && held.is_finite() }));
            held = y;
        }
        first_id += events.len();
        if let Some(first) = events.first().filter(|_| !dots.is_empty()) {
            let (lines, system) = (&history.lines, &first.row.system);
            series.push(Series {
                name: lines.name(&history.index, system),
                style: first.style,
                line,
                dots,
                link: Some(lines.isolating(system)),
            });
        }
    }
    Plot {
        x: Axis::new(String::new(), Spacing::Days),
        y: Axis::new(history.metric.title(), if is_log() { Spacing::Log } else { Spacing::Linear }),
        series,
        describe: Box::new(move |id| {
            history.events.iter().flatten().nth(id).map_or_else(nothing, |event| history.tip(event))
        }),
        pick: None,
    }
}
