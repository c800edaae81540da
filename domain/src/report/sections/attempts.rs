//! Each attempt: what it was, how it went, and what came next.

use super::{heading, labelled, time};
use crate::{
    format::{Lang, count, say},
    job::JobState,
    report::{
        Attempt, AttemptKind, CandidateFacts, Change, Failure, Links, Next,
        document::{Block, Line, Span, link, separated, text},
    },
};

pub(super) fn section(candidate: &CandidateFacts, lang: Lang) -> Vec<Block> {
    if candidate.attempts.is_empty() {
        return Vec::new();
    }
    let links = &candidate.links;
    let blocks = |attempt| [Block::Paragraph(title(attempt, links, lang)), Block::List(facts(attempt, links, lang))];
    [heading(lang, "Attempts", "各次尝试")].into_iter().chain(candidate.attempts.iter().flat_map(blocks)).collect()
}

fn title(attempt: &Attempt, links: &Links, lang: Lang) -> Line {
    let kind = match attempt.kind {
        AttemptKind::Smoke => lang.pick("Smoke run", "冒烟测试"),
        AttemptKind::Repair => lang.pick("Repair", "修复"),
        AttemptKind::InfrastructureRetry => lang.pick("Infrastructure retry", "基础设施重试"),
        AttemptKind::Sweep => lang.pick("Full sweep", "完整扫描"),
        AttemptKind::Supplied => lang.pick("Supplied results", "外部结果"),
    };
    let budget = attempt.budget.map(|budget| format!(" {}/{}", budget.used, budget.limit)).unwrap_or_default();
    let status = attempt.status.map(|status| match status {
        JobState::Queued => lang.pick("Queued", "排队中"),
        JobState::Running => lang.pick("Running", "运行中"),
        JobState::Passed => lang.pick("Completed", "已完成"),
        JobState::Failed => lang.pick("Failed", "失败"),
        JobState::Cancelled => lang.pick("Cancelled", "已取消"),
    });
    let span = attempt.at.into_iter().chain(attempt.ended_at).map(time).collect::<Vec<_>>().join(" – ");
    let spans = ([Span::Strong(format!("{kind}{budget}"))].into_iter())
        .chain(status.map(text))
        .chain(attempt.run.map(|run| link(say!(lang, "Run {run}", "运行 {run}"), &links.run(run))))
        .chain((!span.is_empty()).then(|| text(span)));
    separated(spans, " · ")
}

fn facts(attempt: &Attempt, links: &Links, lang: Lang) -> Vec<Line> {
    let change = match &attempt.change {
        Change::NewImage => lang
            .pick("The new image, at the lowest concurrency of each shape.", "换用新镜像，每种部署形态只测最低并发。"),
        Change::OtherPoints => {
            lang.pick("The same image, on the rest of the family.", "镜像不变，测量配置族的其余部分。")
        }
        Change::MeasuredElsewhere => {
            lang.pick("No job ran here; the results were measured elsewhere.", "本实例未运行作业，结果在别处测得。")
        }
        Change::Described(words) => words,
    };
    let mut facts = vec![
        labelled(lang, "Image", "镜像", [Span::Code(attempt.image.to_string())]),
        labelled(lang, "Change", "变更", [text(change)]),
    ];
    if let Attempt { jobs: jobs @ 1.., passed, reruns, .. } = *attempt {
        let times = count(reruns as usize, "rerun");
        let again = if reruns > 0 { say!(lang, ", with {times}", "，重跑 {reruns} 次") } else { String::new() };
        let words = say!(lang, "{passed} of {jobs} passed{again}.", "{jobs} 个中 {passed} 个通过{again}。");
        facts.push(labelled(lang, "Jobs", "作业", [text(words)]));
    }
    facts.extend(attempt.failures.iter().map(|it| failure(it, links, lang)));
    facts.extend(attempt.next.map(|it| labelled(lang, "Next", "下一步", [text(next(it, lang))])));
    facts
}

fn failure(Failure { job, label, runner, error }: &Failure, links: &Links, lang: Lang) -> Line {
    let spans = ([text(label)].into_iter())
        .chain(runner.as_ref().map(|runner| text(say!(lang, "on {runner}", "执行器 {runner}"))))
        .chain(error.as_ref().map(text))
        .chain([link(lang.pick("log", "日志"), &links.log(*job))]);
    labelled(lang, "Failed", "失败", separated(spans, " · "))
}

fn next(next: Next, lang: Lang) -> &'static str {
    match next {
        Next::WaitForJobs => lang.pick("Let the remaining jobs finish.", "等待其余作业结束。"),
        Next::StopJobs => lang.pick("End once the remaining jobs have stopped.", "其余作业停止后即结束。"),
        Next::Sweep => lang.pick("Sweep the whole family.", "扫描整个配置族。"),
        Next::Review => lang.pick("An admin approves or rejects it.", "由管理员批准或拒绝。"),
        Next::ReviewWithReason => {
            lang.pick("An admin rejects it, or approves it with a written reason.", "由管理员拒绝，或写明理由后批准。")
        }
    }
}
