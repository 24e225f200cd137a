//! Prices that vary with the local time of day.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use anyhow::{Error, Result, anyhow, bail, ensure};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

const MINUTES_A_DAY: u16 = 24 * 60;

/// Minutes after midnight, up to and including 24:00.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeOfDay(u16);

impl FromStr for TimeOfDay {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (hours, minutes) = text.trim().split_once(':').filter(|(_, m)| m.len() == 2)?;
            let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok()?);
            let total = u16::from(hours) * 60 + u16::from(minutes);
            (minutes < 60 && total <= MINUTES_A_DAY).then_some(Self(total))
        };
        parse().ok_or_else(|| anyhow!("{text:?} is not a time of day; write it like \"22:00\""))
    }
}

impl fmt::Display for TimeOfDay {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:02}:{:02}", self.0 / 60, self.0 % 60)
    }
}

/// Runs past midnight when `to` is the earlier time.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub from: TimeOfDay,
    pub to: TimeOfDay,
    pub factor: f32,
}

/// A stretch of a run at one price. Times are hours from the run's start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub start: f32,
    pub end: f32,
    pub factor: f32,
}

/// A factor on the price for each part of the day.
#[derive(Clone, Debug, PartialEq)]
pub struct Tariff {
    /// The second of the day at which each part ends, and its factor.
    parts: Arc<[(i64, f32)]>,
}

impl Tariff {
    /// Outside the windows the factor is 1.
    pub fn new(windows: &[Window]) -> Result<Self> {
        let mut factors = [None; MINUTES_A_DAY as usize];
        for Window { from, to, factor } in windows {
            let end = if to.0 < from.0 { to.0 + MINUTES_A_DAY } else { to.0 };
            ensure!(end != from.0, "{from} to {to} is empty; a whole day is 00:00 to 24:00");
            for minute in (from.0..end).map(|minute| minute % MINUTES_A_DAY) {
                if factors[usize::from(minute)].replace(*factor).is_some() {
                    bail!("two windows overlap at {}", TimeOfDay(minute));
                }
            }
        }
        let mut end = 0;
        let parts = factors.chunk_by(PartialEq::eq).map(|minutes| {
            end += 60 * minutes.len() as i64;
            (end, minutes[0].unwrap_or(1.0))
        });
        Ok(Self { parts: parts.collect() })
    }

    /// What TimeLine assumes when no tariff is configured: half price from 22:00 to 06:00.
    pub fn cheap_nights() -> &'static Self {
        static NIGHTS: LazyLock<Tariff> = LazyLock::new(|| {
            let night = Window { from: TimeOfDay(22 * 60), to: TimeOfDay(6 * 60), factor: 0.5 };
            Tariff::new(&[night]).expect("one window cannot overlap")
        });
        &NIGHTS
    }

    pub fn least_factor(&self) -> f32 {
        self.parts.iter().map(|&(_, factor)| factor).fold(f32::INFINITY, f32::min)
    }

    /// Cuts a run into spans by the wall clock in `zone`. On the night that clocks go back, the
    /// repeated hour counts twice.
    pub fn spans(&self, zone: &TimeZone, start: Timestamp, length: SignedDuration) -> Vec<Span> {
        let hours = |second: i64| (second - start.as_second()) as f32 / 3600.0;
        let mut spans: Vec<Span> = Vec::new();
        for (seconds, factor) in self.stretches(zone, start, start.as_second() + length.as_secs()) {
            match spans.last_mut() {
                Some(last) if last.factor == factor => last.end = hours(seconds.end),
                _ => spans.push(Span {
                    start: hours(seconds.start),
                    end: hours(seconds.end),
                    factor,
                }),
            }
        }
        spans
    }

    /// The Unix seconds from `start` to `finish`, in stretches of one factor.
    pub fn stretches(
        &self,
        zone: &TimeZone,
        start: Timestamp,
        finish: i64,
    ) -> impl Iterator<Item = (Range<i64>, f32)> {
        let mut transitions = zone.following(start).peekable();
        let (mut now, mut offset) = (start.as_second(), zone.to_offset(start));
        std::iter::from_fn(move || {
            if now >= finish {
                return None;
            }
            if let Some(passed) = transitions.next_if(|next| next.timestamp().as_second() <= now) {
                offset = passed.offset();
            }
            let next_transition = transitions.peek().map_or(finish, |t| t.timestamp().as_second());
            let time_of_day = (now + i64::from(offset.seconds())).rem_euclid(86_400);
            let part = self.parts.partition_point(|&(end, _)| end <= time_of_day);
            let (part_end, factor) = self.parts[part];
            let until = (now + part_end - time_of_day).min(next_transition).min(finish);
            Some((std::mem::replace(&mut now, until)..until, factor))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::parse_time_zone;

    fn window(from: &str, to: &str, factor: f32) -> Window {
        Window { from: from.parse().unwrap(), to: to.parse().unwrap(), factor }
    }

    #[test]
    fn spans_agree_with_reading_the_wall_clock_each_minute() {
        let windows = [window("22:30", "2:15", 0.5), window("02:45", "09:00", 2.0)];
        let factor_at = |minute| match minute {
            ..135 | 1350.. => 0.5,
            165..540 => 2.0,
            _ => 1.0,
        };
        let tariff = Tariff::new(&windows).unwrap();
        // Clocks move by an hour, by half an hour, at midnight, and never.
        let zones = ["America/New_York", "Australia/Lord_Howe", "America/Santiago", "Asia/Kolkata"];
        let mut rng = fastrand::Rng::with_seed(1);
        for zone in zones.map(|name| parse_time_zone(name).unwrap()) {
            let new_year: Timestamp = "2027-01-01T00:00:00Z".parse().unwrap();
            let changes = zone.following(new_year).take(2).map(|change| change.timestamp());
            for near in changes.chain([new_year]).flat_map(|time| [time; 10]) {
                let start = near - SignedDuration::from_mins(rng.i64(-60..1500));
                let minutes = rng.i64(1..3000);
                let spans = tariff.spans(&zone, start, SignedDuration::from_mins(minutes));
                let found: f32 = spans.iter().map(|s| (s.end - s.start) * s.factor * 60.0).sum();
                let expected: f32 = (0..minutes)
                    .map(|minute| zone.to_datetime(start + SignedDuration::from_mins(minute)))
                    .map(|local| {
                        factor_at(i32::from(local.hour()) * 60 + i32::from(local.minute()))
                    })
                    .sum();
                assert!((found - expected).abs() < 0.01, "{zone:?} {start}: {found} {expected}");
            }
        }
    }

    #[test]
    fn windows_must_be_clear() {
        let error = |windows: &[Window]| Tariff::new(windows).unwrap_err().to_string();
        let overlapping = [window("22:00", "06:00", 0.5), window("05:00", "07:00", 2.0)];
        assert_eq!(error(&overlapping), "two windows overlap at 05:00");
        assert!(error(&[window("06:00", "06:00", 0.5)]).contains("is empty"));
        assert!(Tariff::new(&[window("00:00", "24:00", 0.5)]).is_ok());
        for text in ["", "22", "24:01", "7:60", "7:5", "10pm"] {
            assert!(text.parse::<TimeOfDay>().is_err(), "{text}");
        }
    }
}
