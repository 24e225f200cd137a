//! The values that several options take.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use crate::model::parse_duration;
use crate::model::time::{from_seconds, parse_time};

pub fn time(text: &str) -> Result<Timestamp> {
    let time = parse_time(text)
        .context("write it like 2027-03-01T22:00:00Z or \"2027-03-01 22:00+09:00\"")?;
    from_seconds(time.as_second() as f64).ok().context("expected a year from 1900 to 2099")?;
    Ok(time)
}

pub fn up_to_a_day(text: &str) -> Result<Duration> {
    let duration = parse_duration(text.trim())?;
    ensure!(
        !duration.is_zero() && duration.as_secs() <= 86_400,
        "expected more than 0, and at most 1d"
    );
    Ok(duration.unsigned_abs())
}
