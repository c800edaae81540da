//! One flag in a recipe's `args`.

use std::fmt;

use serde::{Deserialize, Serialize, de};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Arg {
    /// True is a bare flag. False leaves it out, which is how an entry drops a flag of its family's.
    Switch(bool),
    Value(String),
    Values(Vec<String>),
}

impl Arg {
    /// What follows the flag on the command line.
    pub(crate) fn words(&self) -> &[String] {
        match self {
            Self::Switch(_) => &[],
            Self::Value(value) => std::slice::from_ref(value),
            Self::Values(values) => values,
        }
    }
}

/// A key of `args` as the command line has it.
pub(crate) fn dashed(key: &str) -> String {
    if key.starts_with('-') { key.to_owned() } else { format!("--{key}") }
}

impl<'de> Deserialize<'de> for Arg {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ArgVisitor)
    }
}

struct ArgVisitor;

impl<'de> de::Visitor<'de> for ArgVisitor {
    type Value = Arg;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a number, true, false or a list; put JSON and placeholders such as \"{tp}\" in quotes")
    }

    fn visit_bool<E>(self, on: bool) -> Result<Arg, E> {
        Ok(Arg::Switch(on))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Arg, E> {
        Ok(Arg::Value(number.to_string()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Arg, E> {
        Ok(Arg::Value(number.to_string()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Arg, E> {
        Ok(Arg::Value(format!("{number:?}")))
    }

    fn visit_str<E>(self, text: &str) -> Result<Arg, E> {
        Ok(Arg::Value(text.to_owned()))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Arg, A::Error> {
        Deserialize::deserialize(de::value::SeqAccessDeserializer::new(items)).map(Arg::Values)
    }
}
