//! How a candidate stands or ended, with its links and its timeline.

use super::{capitalised, header, heading, labelled, time};
use crate::{
    api::candidates::TimelineEntry,
    candidate::{Event, State},
    format::{Lang, say},
    job::Stage,
    report::{
        CandidateFacts, Report,
        document::{Block, Span, Table, link, list, separated, text},
    },
};

pub(super) fn section(report: &Report, candidate: &CandidateFacts, lang: Lang) -> Vec<Block> {
    let CandidateFacts { summary, links, removes, events, .. } = candidate;
    let (id, repairs) = (summary.id, summary.repairs);
    let mut runs = Vec::from_iter(candidate.attempts.iter().filter_map(|attempt| attempt.run).chain(report.new.run));
    runs.sort();
    runs.dedup();
    let standing = [
        Span::Strong(capitalised(state(summary.state, lang))),
        link(say!(lang, "Candidate {id}", "候选 {id}"), &links.candidate),
        text(say!(lang, "Repairs: {repairs}", "修复 {repairs} 次")),
    ];
    let runs = runs.into_iter().map(|run| link(say!(lang, "Run {run}", "运行 {run}"), &links.run(run)));
    let standing = separated(standing.into_iter().chain(runs).chain([text(time(summary.updated_at))]), " · ");

    let pages =
        [(lang.pick("performance", "性能"), &links.inference), (lang.pick("accuracy", "准确率"), &links.evaluation)];
    let pages = separated(pages.into_iter().filter_map(|(words, url)| Some(link(words, url.as_ref()?))), " · ");
    let pages = (!pages.is_empty()).then(|| labelled(lang, "Unofficial run", "非正式运行", pages));
    let removed = (!removes.is_empty())
        .then(|| labelled(lang, "Approval would remove", "批准后将移除", [text(removes.join(lang.pick(", ", "、")))]));

    let mut blocks = vec![heading(lang, "Receipt", "回执"), Block::Paragraph(standing)];
    blocks.extend(list(pages.into_iter().chain(removed)));
    if !events.is_empty() {
        let row = |entry: &TimelineEntry| vec![time(entry.at), event(&entry.event, lang)];
        let header = header(lang, ["Time", "Event"], ["时间", "事件"]);
        blocks.push(Block::Table(Table { header, rows: events.iter().map(row).collect(), word_columns: 2 }));
    }
    blocks
}

pub(super) fn state(state: State, lang: Lang) -> &'static str {
    match state {
        State::Proposed => lang.pick("proposed", "已提出"),
        State::Smoke => lang.pick("in its smoke run", "冒烟测试中"),
        State::Sweep => lang.pick("in its sweep", "扫描中"),
        State::Validated => lang.pick("validated", "已验证"),
        State::Approved => lang.pick("approved", "已批准"),
        State::Rejected => lang.pick("rejected", "已拒绝"),
        State::Failed => lang.pick("failed", "失败"),
        State::Aborted => lang.pick("aborted", "已中止"),
        State::Superseded => lang.pick("superseded", "已被取代"),
    }
}

pub(super) fn event(event: &Event, lang: Lang) -> String {
    if lang == Lang::En {
        return event.to_string();
    }
    let because = |reason: &Option<String>| reason.as_ref().map(|reason| format!("：{reason}")).unwrap_or_default();
    match event {
        Event::Opened { by: Some(admin) } => format!("由 {admin} 创建"),
        Event::Opened { by: None } => "发现新镜像，自动创建".to_owned(),
        Event::BaselineSet { run } => format!("基线设为运行 {run}"),
        Event::Started { by } => format!("由 {by} 启动"),
        Event::Measuring { runner } => format!("{runner} 领取了第一个作业"),
        Event::ResultsSupplied { run } => format!("采用运行 {run} 的结果"),
        Event::CannotRun { reason } => format!("该配置族无法测量：{reason}"),
        Event::JobFailed { job, label, error } => format!("作业 {job}（{label}）失败：{error}"),
        Event::JobsEnded { stage: Stage::Baseline } => "基线作业全部结束".to_owned(),
        Event::JobsEnded { stage: Stage::Smoke } => "冒烟测试作业全部结束".to_owned(),
        Event::JobsEnded { stage: Stage::Sweep } => "扫描作业全部结束".to_owned(),
        Event::Judged { verdict, why: _ } => format!("判定为{}", verdict.name(lang)),
        Event::Uncovered { label } => format!("{label} 没有可用的结果"),
        Event::Approved { by: Some(admin), reason } => format!("由 {admin} 批准{}", because(reason)),
        Event::Approved { by: None, .. } => "自动批准".to_owned(),
        Event::Rejected { by, reason } => format!("由 {by} 拒绝{}", because(reason)),
        Event::Aborted { by, reason } => format!("由 {by} 中止{}", because(reason)),
        Event::Superseded { by } => format!("被候选 {by} 取代"),
    }
}
