//! A replay's clock.

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};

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
