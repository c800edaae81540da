//! Choosing the tag to try next.

use std::{cmp::Ordering, fmt, str::FromStr};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{
    Digest, ImageError,
    reference::checked_tag,
    serde_as_text,
    tag::{Build, TagShape, variant_of},
};

/// Which of a repository's tags a family follows.
#[derive(Clone, Copy, Debug)]
pub struct TagRule<'a> {
    /// `None` stays on the current tag's channel.
    pub channel: Option<Channel>,
    /// `None` keeps the current tag's variant.
    pub variant: Option<&'a str>,
    pub pattern: Option<&'a TagPattern>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    Release,
    Nightly,
    Any,
    Off,
}

/// A tag as a registry lists it. Only Docker Hub gives the time and digest, and not always.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedTag {
    pub name: String,
    pub pushed_at: Option<DateTime<Utc>>,
    pub digest: Option<Digest>,
}

/// A regular expression that a whole tag must match.
#[derive(Clone, Debug)]
pub struct TagPattern {
    text: String,
    whole: regex_lite::Regex,
}

impl TagRule<'_> {
    /// The newest listed tag that fits the rule and is newer than `current`.
    pub fn next<'t>(&self, current: &str, listed: &'t [ListedTag]) -> Option<&'t ListedTag> {
        let shape = TagShape::of(current);
        let current = find_or_unlisted(current, listed);
        let variants = self.variants(&current, &shape, listed);
        listed
            .iter()
            .filter(|tag| checked_tag(&tag.name).is_ok() && self.admits(&tag.name, &shape, &variants))
            .filter(|tag| self.is_newer(tag, &current))
            .reduce(|newest, tag| if self.order(tag, newest) == Some(Ordering::Greater) { tag } else { newest })
    }

    /// Whether `tag` is known to be older than `other`.
    pub fn is_older(&self, tag: &str, other: &str, listed: &[ListedTag]) -> bool {
        self.order(&find_or_unlisted(tag, listed), &find_or_unlisted(other, listed)) == Some(Ordering::Less)
    }

    fn variants(&self, current: &ListedTag, shape: &TagShape, listed: &[ListedTag]) -> Vec<Vec<String>> {
        match self.variant {
            Some(variant) => vec![variant_of(variant.split('-'))],
            None => {
                let aliases = listed.iter().filter(|tag| tag.digest.is_some() && tag.digest == current.digest);
                aliases.map(|alias| TagShape::of(&alias.name).variant).chain([shape.variant.clone()]).collect()
            }
        }
    }

    fn admits(&self, tag: &str, current: &TagShape, variants: &[Vec<String>]) -> bool {
        let channel = match (self.channel, &current.build) {
            (Some(channel), _) => channel,
            (None, Some(Build::Release(_))) => Channel::Release,
            (None, Some(_)) => Channel::Nightly,
            // A moving tag is followed by its digest, and a one-off tag has no channel.
            (None, None) if self.pattern.is_none() && self.variant.is_none() => Channel::Off,
            (None, None) => Channel::Any,
        };
        if let Some(pattern) = self.pattern {
            return channel != Channel::Off && pattern.whole.is_match(tag);
        }
        let shape = TagShape::of(tag);
        let takes_candidates = matches!(&current.build, Some(Build::Release(version)) if !version.is_final());
        variants.contains(&shape.variant)
            && match (channel, shape.build) {
                (Channel::Off, _) | (_, None) => false,
                (Channel::Any, _) | (_, Some(Build::Numbered(_))) => true,
                (Channel::Release, Some(Build::Release(version))) => version.is_final() || takes_candidates,
                (Channel::Nightly, Some(Build::Dated(_) | Build::Commit)) => true,
                (Channel::Release | Channel::Nightly, _) => false,
            }
    }

    fn is_newer(&self, tag: &ListedTag, current: &ListedTag) -> bool {
        match self.order(tag, current) {
            Some(order) => order == Ordering::Greater,
            // Registries delete old nightlies, so one that is still listed is newer than one that is gone.
            None => tag.name != current.name && (tag.pushed_at.is_some() || self.changes_kind(tag, current)),
        }
    }

    /// Whether the family has asked to leave its kind of tag for another that can be ordered by name.
    fn changes_kind(&self, tag: &ListedTag, current: &ListedTag) -> bool {
        let from = TagShape::of(&current.name).build;
        let is_asked = from.is_none() || matches!(self.channel, Some(Channel::Release | Channel::Nightly));
        is_asked && !matches!(TagShape::of(&tag.name).build, None | Some(Build::Commit))
    }

    fn order(&self, a: &ListedTag, b: &ListedTag) -> Option<Ordering> {
        let by_time = || Some(a.pushed_at?.cmp(&b.pushed_at?));
        let by_name = match (TagShape::of(&a.name).build, TagShape::of(&b.name).build) {
            (Some(Build::Release(a)), Some(Build::Release(b))) => return Some(a.cmp(&b)),
            (Some(Build::Numbered(a)), Some(Build::Numbered(b))) => return Some(a.cmp(&b)),
            (Some(Build::Dated(a)), Some(Build::Dated(b))) => Some(a.cmp(&b)),
            _ => None,
        };
        by_name.filter(|order| order.is_ne()).or_else(by_time).or(by_name).or_else(|| {
            let both_match = self.pattern.is_some_and(|own| own.whole.is_match(&a.name) && own.whole.is_match(&b.name));
            let has_commit = [a, b].iter().any(|tag| TagShape::of(&tag.name).build == Some(Build::Commit));
            (both_match && !has_commit).then(|| numbers_in(&a.name).cmp(&numbers_in(&b.name)))
        })
    }
}

fn find_or_unlisted(name: &str, listed: &[ListedTag]) -> ListedTag {
    let unlisted = || ListedTag { name: name.to_owned(), pushed_at: None, digest: None };
    listed.iter().find(|tag| tag.name == name).cloned().unwrap_or_else(unlisted)
}

fn numbers_in(tag: &str) -> Vec<u128> {
    tag.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

impl FromStr for TagPattern {
    type Err = ImageError;

    fn from_str(text: &str) -> Result<Self, ImageError> {
        regex_lite::Regex::new(text)
            .and_then(|_| regex_lite::Regex::new(&format!("^(?:{text})$")))
            .map(|whole| Self { text: text.to_owned(), whole })
            .map_err(|cause| ImageError::Pattern { pattern: text.to_owned(), cause: cause.to_string() })
    }
}

impl fmt::Display for TagPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl PartialEq for TagPattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

serde_as_text!(TagPattern);

#[cfg(test)]
#[path = "next_tests.rs"]
mod tests;
