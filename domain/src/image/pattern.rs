use std::{fmt, str::FromStr};

use super::{ImageError, serde_as_text};

/// A regular expression that a whole tag must match.
#[derive(Clone, Debug)]
pub struct TagPattern {
    text: String,
    whole: regex_lite::Regex,
}

impl TagPattern {
    pub(super) fn matches(&self, tag: &str) -> bool {
        self.whole.is_match(tag)
    }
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
