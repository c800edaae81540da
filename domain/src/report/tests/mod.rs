mod candidates;
mod runs;

use super::*;
use crate::{
    compare::{Limits, compare},
    testing::campaign,
};

fn between(old: &Results, new: &Results) -> Report {
    let comparison = compare(old, new, &[], &Limits::default());
    Report::of_runs(comparison, Side::of("old.json".into(), old), Side::of("new.json".into(), new))
}

fn snapshot(name: &str, rendered: String) {
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, rendered);
    });
}

fn snapshot_in_both_languages(name: &str, report: &Report) {
    for lang in [Lang::En, Lang::Zh] {
        snapshot(&format!("{name}_{lang}"), report.markdown(lang));
    }
}
