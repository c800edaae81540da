//! Loosely typed values: numbers may be strings, and flags may be words.

use chrono::{DateTime, NaiveDate, Utc};
use serde_json::Value;

pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
}

/// `None` for null and for an empty string.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// A count that every database can hold.
pub fn whole(number: f64) -> Option<u32> {
    (number.fract() == 0.0 && (0.0..=f64::from(i32::MAX)).contains(&number)).then_some(number as u32)
}

pub fn whole_of(text: &str) -> Option<u32> {
    whole(text.trim().parse().ok()?)
}

/// A positive id that JavaScript can hold too.
pub fn id(value: &Value) -> Option<i64> {
    number(value).filter(|id| id.fract() == 0.0 && (1.0..9e15).contains(id)).map(|id| id as i64)
}

pub fn flag_of(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" | "1.0" | "t" | "y" => Some(true),
        "false" | "no" | "off" | "0" | "0.0" | "f" | "n" => Some(false),
        _ => None,
    }
}

pub fn flag(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| flag_of(&text(value)?))
}

/// RFC 3339, or as PostgreSQL prints it.
pub fn instant(text: &str) -> Option<DateTime<Utc>> {
    let parsed = DateTime::parse_from_rfc3339(text).or_else(|_| DateTime::parse_from_str(text, "%F %T%.f%#z"));
    parsed.ok().map(|instant| instant.to_utc())
}

/// The day of a date or a time, in any spelling that can be read only one way.
pub fn day(text: &str) -> Result<NaiveDate, String> {
    let text = text.trim();
    if let Some(day) = text.parse().ok().or_else(|| Some(instant(text)?.date_naive())).filter(is_plausible) {
        return Ok(day);
    }
    let by = |format: &&str| NaiveDate::parse_and_remainder(text, format).ok().map(|(day, _)| day).filter(is_plausible);
    let plain = ["%F", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"];
    let day_first = ["%d/%m/%Y", "%d-%m-%Y"].iter().find_map(by);
    let month_first = ["%m/%d/%Y", "%m-%d-%Y"].iter().find_map(by);
    match (plain.iter().find_map(by), day_first, month_first) {
        (None, Some(one), Some(other)) if one != other => {
            Err(format!("the date \"{text}\" could be {one} or {other}; write it as YYYY-MM-DD"))
        }
        (plain, ..) => {
            plain.or(day_first).or(month_first).ok_or_else(|| format!("\"{text}\" is not a date; write YYYY-MM-DD"))
        }
    }
}

fn is_plausible(day: &NaiveDate) -> bool {
    (1970..=9999).contains(&chrono::Datelike::year(day))
}

/// The first of several JSON pointers that leads to something other than null.
pub fn first<'a>(value: &'a Value, pointers: &[&str]) -> &'a Value {
    pointers.iter().filter_map(|pointer| value.pointer(pointer)).find(|found| !found.is_null()).unwrap_or(&Value::Null)
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

pub fn has(value: &Value, keys: &[&str]) -> bool {
    keys.iter().all(|key| value.get(key).is_some())
}

/// The ways to write that there is no value.
pub fn is_blank(cell: &str) -> bool {
    let blanks = ["", "-", "--", "–", "—", "n/a", "#n/a", "na", "nan", "null", "none", "\\n", "inf", "infinity"];
    blanks.iter().any(|blank| cell.eq_ignore_ascii_case(blank))
}
