//! Printed summaries and Markdown tables, as people paste them.

use crate::support::*;

const VLLM: &str = include_str!("../fixtures/vllm-console.txt");
const SGLANG: &str = include_str!("../fixtures/sglang-console.txt");
const TABLE: &str = include_str!("../fixtures/pr-table.md");

#[test]
fn a_summary_reads_the_same_in_a_log_an_issue_or_a_coloured_terminal() {
    let each_line =
        |before: &str, after: &str| String::from_iter(VLLM.lines().map(|line| format!("{before}{line}{after}")));
    for text in [
        each_line("2026-03-01T10:15:00.1Z [pod/bench-0] ", "\r\n"),
        each_line("\x1b[32m", "\x1b[0m\n"),
        each_line("> ", "\n"),
        format!("Here it is:\n```\n{VLLM}```\n| a | b |\n|---|---|\n"),
        format!("{}{VLLM}", "42%|####  | 34/80\r".repeat(50_000)),
    ] {
        assert_eq!(read(&text, ALL_FACTS).results(), read(VLLM, ALL_FACTS).results(), "{text:.200}");
    }
}

#[test]
fn each_summary_of_a_sweep_takes_the_arguments_before_it() {
    let sweep = format!("{SGLANG}{}", SGLANG.replace("input_len=256", "input_len=512").replace("200.00", "300.00"));
    let found = read(sweep, "hardware=h100 precision=fp8 gpus=1");
    let labels = Vec::from_iter(found.points.iter().map(|record| record.point.key().label()));
    assert_eq!(labels, ["256/32 c4 TP1", "512/32 c4 TP1"]);
    let point = &found.points[0].point;
    assert_eq!((point.config.framework.as_str(), point.provenance.generator.as_deref()), ("sglang", Some("sglang")));
}

#[test]
fn nul_characters_in_a_summary_are_dropped() {
    let text = SGLANG.replace("'random'", "'ran\0dom'").replace("Small", "Sm\0all").replace("sglang ", "sglang\0");
    let facts = "hardware=h100 precision=fp8 gpus=1";
    assert_eq!(read(text, facts).results(), read(SGLANG, facts).results());
}

#[test]
fn a_damaged_summary_is_refused() {
    assert!(refusal(VLLM.replace("819.20", "819,20"), ALL_FACTS).contains("row 10: in \"Output token throughput"));
    assert!(refusal(&VLLM[..VLLM.find("9.20").unwrap()], ALL_FACTS).contains("cut short"));
}

#[test]
fn a_log_gives_its_summary_only_where_no_result_file_does() {
    let alone = read(zipped(&[("c4.log", SGLANG), ("c8.log", VLLM)]), ALL_FACTS);
    assert_eq!(Vec::from_iter(alone.points.iter().map(|record| record.logs[0].0.as_str())), ["c4.log", "c8.log"]);
    let saved = with(vllm(), serde_json::json!({ "mean_tpot_ms": 9.5 })).to_string();
    for name in ["c4.log", "c4.txt"] {
        assert_eq!(read(zipped(&[(name, VLLM), ("c4.json", &saved)]), ALL_FACTS).points.len(), 1);
    }
}

#[test]
fn a_markdown_table_is_found_among_prose_and_other_tables() {
    let dressed = TABLE.replace("46.8", "**46.8** (+5.1%) ✓").replace("| 4 |", "| `4` |");
    let text = format!(
        "# Results, at last\n\n| Flag | Why |\n|:--|--|\n| `-x` | a \\| b |\n\nThe figures:\n\n{dressed}\nThanks.\n"
    );
    let found = read(text, ALL_FACTS);
    assert_eq!((found.results(), found.skipped.len()), (read(TABLE, ALL_FACTS).results(), 1));
    assert!(refusal(format!("Intro\n\n{}", TABLE.replace("6.0", "six")), ALL_FACTS).contains("row 6"));
    assert!(refusal(format!("Figures: {}", TABLE.trim_start()), ALL_FACTS).contains("more headings than its rule"));
}
