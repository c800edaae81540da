//! What preflight learns of the two images, and what changed between them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::help::{Help, HelpDiff};

/// What a runner read from one image.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ImageFacts {
    /// What the engine's command prints for `--help`.
    pub help: Option<String>,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EngineChanges {
    /// `None` unless both images gave their `--help`.
    pub flags: Option<HelpDiff>,
    pub labels: Vec<LabelChange>,
    /// The commits between the two builds, where their labels name a GitHub repository and revisions.
    pub source_compare: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LabelChange {
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

const SOURCE: &str = "org.opencontainers.image.source";
const REVISION: &str = "org.opencontainers.image.revision";

impl ImageFacts {
    pub fn parsed_help(&self) -> Option<Help> {
        self.help.as_deref().map(Help::parse)
    }

    fn source(&self) -> Option<(&str, &str)> {
        let is_plain = |text: &&str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._/".contains(&byte));
        let project = self.labels.get(SOURCE)?.strip_prefix("https://github.com/")?.trim_end_matches(".git");
        Some(project).filter(is_plain).zip(self.labels.get(REVISION).map(String::as_str).filter(is_plain))
    }
}

impl EngineChanges {
    pub fn between(old: &ImageFacts, new: &ImageFacts) -> Self {
        let names: BTreeSet<&String> = old.labels.keys().chain(new.labels.keys()).collect();
        let change = |name: &String| LabelChange {
            name: name.clone(),
            old: old.labels.get(name).cloned(),
            new: new.labels.get(name).cloned(),
        };
        let sources = old.source().zip(new.source()).filter(|(old, new)| old.0 == new.0 && old.1 != new.1);
        Self {
            flags: old.parsed_help().zip(new.parsed_help()).map(|(old, new)| HelpDiff::between(&old, &new)),
            labels: names.into_iter().map(change).filter(|label| label.old != label.new).collect(),
            source_compare: sources
                .map(|((project, from), (_, to))| format!("https://github.com/{project}/compare/{from}...{to}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_that_name_two_commits_of_one_project_give_a_link() {
        let facts = |source: &str, revision: &str| ImageFacts {
            help: None,
            labels: [(SOURCE.into(), source.into()), (REVISION.into(), revision.into())].into(),
        };
        let project = "https://github.com/a/b.git";
        let changes = EngineChanges::between(&facts(project, "111"), &facts(project, "222"));
        assert_eq!(changes.source_compare.unwrap(), "https://github.com/a/b/compare/111...222");
        assert_eq!(
            changes.labels,
            [LabelChange { name: REVISION.into(), old: Some("111".into()), new: Some("222".into()) }]
        );
        assert_eq!(EngineChanges::between(&facts(project, "111"), &facts(project, "2?x=)")).source_compare, None);
    }
}
