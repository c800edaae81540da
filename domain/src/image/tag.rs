//! What a tag says about its image: which build it is, and for which platform.

/// A tag split at its hyphens. Words that name no build are its variant, such as `cu130` or `rocm720-mi35x`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct TagShape {
    /// `None` for a moving or one-off tag.
    pub build: Option<Build>,
    pub variant: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Build {
    Release(Version),
    /// A nightly with its date, as `YYYYMMDDhhmm`.
    Dated(u64),
    /// A nightly named by its commit alone, so only its push time orders it.
    Commit,
    /// llama.cpp's `b6191`.
    Numbered(u64),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version {
    numbers: Vec<u64>,
    stage: Stage,
    post: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Candidate(u64),
    Final,
}

const CHANNEL_WORDS: [&str; 4] = ["nightly", "dev", "latest", "main"];

/// Whether the publisher points this tag at each new build, as with `latest-cu130` or `nightly`.
pub fn is_moving_tag(tag: &str) -> bool {
    TagShape::of(tag).build.is_none()
}

/// What a tag alone tells a reader about its image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TagFacts {
    /// `None` for a moving or one-off tag.
    pub kind: Option<BuildKind>,
    pub variant: Vec<String>,
    /// The commit or the source's own tag that it was built from.
    pub revision: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum BuildKind {
    Release,
    Nightly,
}

impl TagFacts {
    pub fn of(tag: &str) -> Self {
        let TagShape { build, variant } = TagShape::of(tag);
        let mut words = tag.split(['-', '_']);
        let revision = match &build {
            // Upstream tags start with `v` and have three numbers; vendors' own versions, such as `25.10`, do not.
            Some(Build::Release(version)) => words.find(|word| {
                word.starts_with('v')
                    && word.matches('.').count() >= 2
                    && Version::parse(word).as_ref() == Some(version)
            }),
            Some(Build::Numbered(number)) => words.find(|word| *word == format!("b{number}")),
            Some(Build::Dated(_) | Build::Commit) => {
                words.rfind(|word| is_commit(word) && day_of(word).is_none()).map(|word| word.trim_start_matches('g'))
            }
            None => None,
        };
        let kind = build.map(|build| match build {
            Build::Release(_) | Build::Numbered(_) => BuildKind::Release,
            Build::Dated(_) | Build::Commit => BuildKind::Nightly,
        });
        Self { kind, variant, revision: revision.map(str::to_owned) }
    }
}

impl TagShape {
    pub fn of(tag: &str) -> Self {
        let (mut version, mut date, mut number, mut commit) = (None::<Version>, None, None, false);
        let mut variant = Vec::new();
        let words = tag.replace("nightly_", "nightly-");
        let is_nightly = words.split('-').any(|word| word == "nightly");
        for (place, word) in words.split('-').enumerate().filter(|(_, word)| !CHANNEL_WORDS.contains(word)) {
            // The `v4` of `deepseek-v4` is part of a name, and some commits are all digits.
            let may_be_version = version.is_none() && (word.contains('.') || (place == 0 && !is_commit(word)));
            if let Some(day) = day_of(word).filter(|_| date.is_none()) {
                date = Some(day);
            } else if is_commit(word) && (is_nightly || date.is_some()) {
                commit = true;
            } else if let Some(build) = word.strip_prefix('b').and_then(whole_number).filter(|_| word.len() > 4) {
                // Four digits or more, since `b200` and `b300` are GPUs.
                number = Some(build);
            } else if let Some(parsed) = Version::parse(word).filter(|_| may_be_version) {
                version = Some(parsed);
            } else if let (Some(version), Some(candidate)) =
                (&mut version, word.strip_prefix("rc").and_then(whole_number))
            {
                version.stage = Stage::Candidate(candidate);
            } else {
                variant.push(word);
            }
        }
        let build = date
            .map(Build::Dated)
            .or(commit.then_some(Build::Commit))
            .or(number.map(Build::Numbered))
            .or(version.map(Build::Release));
        Self { build, variant: variant_of(variant) }
    }
}

/// Variant words in a form that compares equal however the publisher ordered or shortened them.
pub(super) fn variant_of<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    // SGLang's nightlies say `cu13` and `cu12` where its releases say `cu130` and `cu129`.
    let in_full = |word: &'a str| match word {
        "cu13" => "cu130",
        "cu12" => "cu129",
        other => other,
    };
    let mut words: Vec<String> =
        words.into_iter().filter(|word| !word.is_empty()).map(in_full).map(Into::into).collect();
    words.sort();
    words
}

impl Version {
    pub fn is_final(&self) -> bool {
        self.stage == Stage::Final
    }

    fn parse(word: &str) -> Option<Self> {
        let word = word.strip_prefix('v').unwrap_or(word);
        let (word, post) = match word.split_once(".post") {
            Some((word, post)) => (word, whole_number(post)?.checked_add(1)?),
            None => (word, 0),
        };
        let (word, stage) = match word.split_once("rc") {
            Some((word, candidate)) => (word.trim_end_matches('.'), Stage::Candidate(whole_number(candidate)?)),
            None => (word, Stage::Final),
        };
        let mut numbers: Vec<u64> = word.split('.').map(whole_number).collect::<Option<_>>()?;
        while numbers.last() == Some(&0) {
            numbers.pop();
        }
        Some(Self { numbers, stage, post })
    }
}

fn whole_number(word: &str) -> Option<u64> {
    word.bytes().all(|byte| byte.is_ascii_digit()).then(|| word.parse().ok())?
}

fn day_of(word: &str) -> Option<u64> {
    let minute = whole_number(word).and_then(|number| match word.len() {
        8 => Some(number * 10_000),
        12 => Some(number),
        _ => None,
    })?;
    let (month, day) = (minute / 1_000_000 % 100, minute / 10_000 % 100);
    (word.starts_with("20") && (1..=12).contains(&month) && (1..=31).contains(&day)).then_some(minute)
}

fn is_commit(word: &str) -> bool {
    let hex = word.strip_prefix('g').unwrap_or(word);
    (7..=40).contains(&hex.len()) && hex.bytes().all(|byte| byte.is_ascii_hexdigit())
}
