//! Numbers as people read them, the same in the terminal and the browser.

/// Two decimals at most, with thousands separated: `1,380.27`, `66.5`, `2`.
pub fn number(value: f64) -> String {
    let digits = trimmed(value.abs(), 2);
    let (whole, fraction) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
    let mut text = String::from(if value < 0.0 && digits != "0" { "−" } else { "" });
    for (index, digit) in whole.chars().enumerate() {
        if index > 0 && (whole.len() - index) % 3 == 0 {
            text.push(',');
        }
        text.push(digit);
    }
    text + fraction
}

/// A change in percent: `+9.1%`, `−24.5%`, `0%`.
pub fn percent(change: f64) -> String {
    signed(change, 1) + "%"
}

/// A change in percentage points: `−0.3 pp`.
pub fn percentage_points(change: f64) -> String {
    signed(change, 2) + " pp"
}

/// A length in tokens, with multiples of 1,024 as `8k`.
pub fn tokens(length: u32) -> String {
    if length > 0 && length.is_multiple_of(1024) { format!("{}k", length / 1024) } else { length.to_string() }
}

/// `1 point`, `9 points`.
pub fn count(how_many: usize, noun: &str) -> String {
    format!("{how_many} {noun}{}", if how_many == 1 { "" } else { "s" })
}

fn signed(value: f64, decimals: usize) -> String {
    match trimmed(value.abs(), decimals) {
        digits if digits == "0" => digits,
        digits if value < 0.0 => format!("−{digits}"),
        digits => format!("+{digits}"),
    }
}

fn trimmed(value: f64, decimals: usize) -> String {
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_grouped_and_lose_trailing_zeros() {
        assert_eq!([1380.274, 66.5, 2.0, 1e6, 0.001].map(number), ["1,380.27", "66.5", "2", "1,000,000", "0"]);
    }

    #[test]
    fn a_change_that_rounds_to_zero_has_no_sign() {
        assert_eq!([-0.04, 0.04, -24.48, 10.0].map(percent), ["0%", "0%", "−24.5%", "+10%"]);
    }
}
