//! A prompt's block hashes.

use std::{collections::HashSet, fmt};

use serde::{Deserialize, Serialize, de};

/// As runs of consecutive numbers. Each turn repeats its conversation's thousands of hashes, which traces number in
/// order, so this holds in megabytes what a file holds in gigabytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Blocks(Vec<(u64, u64)>);

impl Blocks {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = u64> + '_ {
        self.0.iter().flat_map(|(first, last)| *first..=*last)
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|(first, last)| (last - first + 1) as usize).sum()
    }

    /// How many of the first blocks are among `seen`, which then gains the rest.
    pub fn count_known(&self, seen: &mut HashSet<u64>) -> usize {
        let all = Vec::from_iter(self.iter());
        // A hash stands for its block and all before it, so the known ones come first.
        let known = all.partition_point(|hash| seen.contains(hash));
        seen.extend(&all[known..]);
        known
    }

    fn push(&mut self, hash: u64) {
        match self.0.last_mut() {
            Some((_, last)) if last.checked_add(1) == Some(hash) => *last = hash,
            _ => self.0.push((hash, hash)),
        }
    }
}

impl<'de> Deserialize<'de> for Blocks {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> de::Visitor<'de> for Blocks {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of whole numbers for `hash_ids`")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(mut self, mut hashes: A) -> Result<Self, A::Error> {
        while let Some(hash) = hashes.next_element::<serde_json::Number>()? {
            let whole = hash.as_u64().or(hash.as_i64().map(i64::cast_unsigned));
            let whole = whole.or(hash
                .as_f64()
                .filter(|hash| hash.fract() == 0.0 && (0.0..9e15).contains(hash))
                .map(|hash| hash as u64));
            self.push(
                whole.ok_or_else(|| de::Error::custom(format!("the hash {hash} is not a whole number of 64 bits")))?,
            );
        }
        self.0.shrink_to_fit();
        Ok(self)
    }
}
