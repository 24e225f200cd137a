//! Times in a cell: seconds, or a date in any of the ways that spreadsheets write one.

use std::ops::Range;

use anyhow::{Result, anyhow, bail};
use jiff::Timestamp;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;

use crate::model::time::{self, Millis, SECOND};

/// What a spreadsheet makes of the dates from 2009 to 2064, in a cell that is formatted as a number.
const DAY_NUMBERS: Range<i64> = 40_000..60_000;

const CLEAR_DATES: [&str; 9] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d-%b-%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%d.%m.%Y",
];
const DAY_FIRST: [&str; 4] = ["%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y", "%d.%m.%y"];
const MONTH_FIRST: [&str; 3] = ["%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y"];
const TIMES: [&str; 6] =
    [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "", " %H:%M:%S%.f %:z"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Seconds(Millis),
    /// Its Unix time if the day comes first, and if the month does. At least one is a date.
    Date([Option<Millis>; 2]),
}

impl Moment {
    /// A date with no offset is in UTC.
    pub fn parse(text: &str) -> Result<Self> {
        if let Ok(seconds) = super::number(text) {
            return time::from_seconds(seconds).map(Self::Seconds);
        }
        let bare = text.strip_suffix("UTC").unwrap_or(text).trim_end();
        let readings = match time::parse_time(bare).or_else(|| spelt(bare, &CLEAR_DATES)) {
            Some(date) => [Some(date); 2],
            None => [spelt(bare, &DAY_FIRST), spelt(bare, &MONTH_FIRST)],
        };
        let readings = readings.map(|date| {
            date.map(Timestamp::as_millisecond).filter(|it| (0..=time::LONGEST).contains(it))
        });
        match readings {
            [None, None] => {
                // A number that could be read in two ways says so.
                let is_numeric = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b',');
                let why = super::number(text).err().filter(|_| is_numeric);
                Err(why.unwrap_or_else(|| {
                    anyhow!("expected seconds, or a time like 2027-03-01 22:00:00, not {text:?}")
                }))
            }
            _ => Ok(Self::Date(readings)),
        }
    }
}

fn spelt(text: &str, dates: &[&str]) -> Option<Timestamp> {
    dates.iter().find_map(|date| {
        // Most patterns fail on the date, so that is tried once and not with each time.
        BrokenDownTime::parse_prefix(date, text).ok()?;
        let parsed = TIMES
            .iter()
            .find_map(|time| BrokenDownTime::parse(format!("{date}{time}"), text).ok())?;
        let in_utc = || TimeZone::UTC.to_timestamp(parsed.to_datetime()?);
        parsed.to_timestamp().or_else(|_| in_utc()).ok().filter(|time| time.as_second() >= 0)
    })
}

/// Works out from all of a file's dates whether the day or the month comes first.
#[derive(Default)]
pub struct DateOrder {
    /// The first line that cannot be read with the day first, and with the month first.
    against: [Option<u64>; 2],
    first_unclear: Option<u64>,
    has_dates: Option<bool>,
    /// Whether some number has a fraction, and whether some is outside [`DAY_NUMBERS`].
    has_fraction: bool,
    has_plain_seconds: bool,
}

impl DateOrder {
    pub fn see(&mut self, moment: Moment, line: u64) -> Result<()> {
        let is_date = matches!(moment, Moment::Date(_));
        if *self.has_dates.get_or_insert(is_date) != is_date {
            bail!("expected {}, like the times before", if is_date { "seconds" } else { "a date" });
        }
        let readings = match moment {
            Moment::Date(readings) => readings,
            Moment::Seconds(time) => {
                self.has_fraction |= time % SECOND != 0;
                self.has_plain_seconds |= !DAY_NUMBERS.contains(&(time / SECOND));
                return Ok(());
            }
        };
        for (against, reading) in self.against.iter_mut().zip(readings) {
            *against = against.or(reading.is_none().then_some(line));
        }
        self.first_unclear = self.first_unclear.or((readings[0] != readings[1]).then_some(line));
        Ok(())
    }

    pub fn has_dates(&self) -> bool {
        self.has_dates == Some(true)
    }

    /// How to read the moments that it has seen.
    pub fn settle(&self) -> Result<impl Fn(Moment) -> Millis + use<>> {
        if self.has_fraction && !self.has_plain_seconds {
            bail!(
                "the times look like a spreadsheet's day numbers; format them as dates, or count seconds from 0"
            );
        }
        let order = match (self.against, self.first_unclear) {
            ([Some(month), Some(day)], _) => {
                bail!("line {day} has the day first, and line {month} the month")
            }
            ([None, None], Some(line)) => {
                bail!(
                    "line {line}: either the day or the month could come first; write dates like 2027-03-01"
                )
            }
            ([against_day, _], _) => usize::from(against_day.is_some()),
        };
        Ok(move |moment| match moment {
            Moment::Seconds(time) => time,
            Moment::Date(readings) => readings[order].expect("no date was against this order"),
        })
    }
}
