//! Time as files and replays count it.

use anyhow::{Result, ensure};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

/// Milliseconds on the trace's own clock.
pub type Millis = i64;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;
/// No time or duration in a file may be greater. As a Unix time, it is in 2099.
pub const LONGEST: Millis = 130 * 365 * DAY;

pub fn from_seconds(seconds: f64) -> Result<Millis> {
    let millis = (seconds * SECOND as f64).round();
    ensure!(
        millis.abs() <= LONGEST as f64,
        "expected seconds, and {seconds} of them is over 130 years"
    );
    Ok(millis as Millis)
}

pub fn from_duration(duration: SignedDuration) -> Result<Millis> {
    from_seconds(duration.as_secs_f64())
}

/// Whole seconds, as the engine's columns and the history keep time.
pub fn unix_time(time: Timestamp) -> u32 {
    time.as_second().clamp(0, u32::MAX.into()) as u32
}

pub fn from_unix_time(seconds: u32) -> Timestamp {
    Timestamp::constant(seconds.into(), 0)
}

/// A time with no offset is in UTC.
pub fn parse_time(text: &str) -> Option<Timestamp> {
    let zoned = || Some(text.parse::<ZonedDateTime>().ok()?.timestamp());
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    text.parse().ok().or_else(|| if text.ends_with(']') { zoned() } else { in_utc() })
}

pub fn seconds(millis: Millis) -> f64 {
    millis as f64 / SECOND as f64
}

pub fn hours(millis: Millis) -> f64 {
    millis as f64 / HOUR as f64
}

/// Lays a trace's clock over the calendar.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calendar {
    /// The Unix time of the clock's 0.
    zero: Millis,
}

impl Calendar {
    pub const UNIX: Self = Self { zero: 0 };

    pub fn matching(time: Millis, date: Timestamp) -> Self {
        Self { zero: date.as_millisecond() - time }
    }

    pub fn unix(self, time: Millis) -> Millis {
        self.zero + time
    }

    pub fn date(self, time: Millis) -> Timestamp {
        Timestamp::from_millisecond(self.unix(time)).expect("a replay stays within a few centuries")
    }
}
