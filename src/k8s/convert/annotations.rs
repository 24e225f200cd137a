//! The values of our annotations, as people type them.

use anyhow::{Result, anyhow, ensure};
use jiff::{SignedDuration, Timestamp};

use crate::k8s::wire::Loose;
use crate::model::time::parse_time;
use crate::model::{Billing, PriceTerms, parse_duration};

/// A longer job is costed as if it took this long.
pub const LONGEST_DURATION: SignedDuration = SignedDuration::from_hours(366 * 24);

/// Parses an annotation if it is there. A malformed one adds a warning and counts as absent.
pub fn read<T>(
    key: &str,
    value: &Option<Loose>,
    parse: fn(&str) -> Result<T>,
    warnings: &mut Vec<String>,
) -> Option<T> {
    let parsed = parse(value.as_ref()?.0.trim());
    parsed.map_err(|error| warnings.push(format!("ignored annotation {key}: {error}"))).ok()
}

pub fn is_set_to(value: &Option<Loose>, wanted: &str) -> bool {
    value.as_ref().is_some_and(|value| value.0.trim().eq_ignore_ascii_case(wanted))
}

pub fn price(text: &str) -> Result<f64> {
    let number = text.strip_prefix('$').unwrap_or(text).parse().ok();
    number
        .filter(|price| (0.0..=PriceTerms::MAX_HOURLY).contains(price))
        .ok_or_else(|| anyhow!("{text:?} is not a price; write it like 0.192"))
}

pub fn billing(text: &str) -> Result<Billing> {
    serde_json::from_value(text.to_lowercase().into())
        .map_err(|_| anyhow!("{text:?} is not one of node, use and prepaid"))
}

pub fn duration(text: &str) -> Result<SignedDuration> {
    let duration = parse_duration(text)?;
    ensure!(!duration.is_zero(), "{text:?} is not a duration above 0");
    Ok(duration.clamp(SignedDuration::from_secs(1), LONGEST_DURATION))
}

pub fn time(text: &str) -> Result<Timestamp> {
    parse_time(text)
        .ok_or_else(|| anyhow!("{text:?} is not a time; write it like 2027-03-01T00:00:00Z"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_has_many_spellings() {
        for text in ["90m", "1h30m", "1h 30m", "1.5h", "5400s", "90 Minutes", "PT1H30M", "01:30:00"]
        {
            assert_eq!(duration(text).unwrap(), SignedDuration::from_mins(90), "{text}");
        }
        assert_eq!(duration("2d").unwrap(), SignedDuration::from_hours(48));
        assert_eq!(duration("900w").unwrap(), LONGEST_DURATION);
    }

    #[test]
    fn an_unclear_duration_is_refused() {
        for text in ["", "90", "0s", "-5m", "soon", "1 month"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_price_is_a_plain_number() {
        assert_eq!(price("$0.192").unwrap(), 0.192);
        for text in ["", "0,192", "-1", "NaN", "inf", "1e300", "cheap"] {
            assert!(price(text).is_err(), "{text}");
        }
    }
}
