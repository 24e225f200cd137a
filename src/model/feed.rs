//! Where a price rule gets the price or the carbon of its electricity.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::time::from_unix_time;
use super::{Series, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Money for a MWh.
    Electricity,
    /// Grams of CO2e for a kWh.
    Carbon,
}

impl Measure {
    /// What counts where we have no figure, so that such a node never looks free or clean.
    pub const fn stand_in(self) -> f64 {
        match self {
            Self::Electricity => 100.0,
            Self::Carbon => 475.0,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ConfigMapName {
    pub namespace: Text,
    pub name: Text,
}

impl fmt::Display for ConfigMapName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "ConfigMap {}/{}", self.namespace, self.name)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Constant(f64),
    File(PathBuf),
    /// With the key, unless it has only one.
    ConfigMap(ConfigMapName, Option<Text>),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Constant(value) => value.fmt(f),
            Self::File(path) => path.file_name().unwrap_or_default().display().fmt(f),
            Self::ConfigMap(name, None) => name.fmt(f),
            Self::ConfigMap(name, Some(key)) => write!(f, "{name}, key {key}"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Feed {
    pub measure: Measure,
    pub origin: Origin,
    pub column: Option<Text>,
    pub scale: f64,
    /// Once it has been read.
    pub series: Option<Arc<Series>>,
}

impl PartialEq for Feed {
    fn eq(&self, other: &Self) -> bool {
        let is_shared = |(ours, theirs)| Arc::ptr_eq(ours, theirs);
        self.reads_as(other)
            && self.scale == other.scale
            && (self.series.as_ref().zip(other.series.as_ref()).is_some_and(is_shared)
                || self.series == other.series)
    }
}

impl Feed {
    /// Whether the two name the same series.
    pub fn reads_as(&self, other: &Self) -> bool {
        (self.measure, &self.origin, &self.column) == (other.measure, &other.origin, &other.column)
    }

    pub fn is_missing(&self) -> bool {
        self.series.is_none() && !matches!(self.origin, Origin::Constant(_))
    }

    /// What to say if it is missing.
    pub fn lack(&self) -> String {
        let unit = if self.measure == Measure::Carbon { "g a kWh" } else { "a MWh" };
        format!(
            "there is no series in {}, so it counts as {} {unit}",
            self.origin,
            self.measure.stand_in()
        )
    }

    /// Whether some of these Unix seconds are outside its series, and so get the weekly profile.
    pub fn is_forecast(&self, times: Range<i64>) -> bool {
        let span = self.series.as_ref().map(|series| series.span());
        span.is_some_and(|span| times.start < span.start || times.end > span.end)
    }

    /// What to say, once, of each that is a forecast at these times.
    pub fn forecasts<'a>(
        feeds: impl Iterator<Item = &'a Self>,
        times: Range<i64>,
    ) -> BTreeSet<String> {
        let note = |feed: &Self| {
            let span = feed.series.as_ref().filter(|_| feed.is_forecast(times.clone()))?.span();
            let [from, to] = [span.start, span.end].map(|time| from_unix_time(time as u32));
            Some(format!(
                "{} runs from {from} to {to}; its weekly profile stands in outside that",
                feed.origin
            ))
        };
        feeds.filter_map(note).collect()
    }

    /// In value-hours, over these Unix seconds.
    pub fn integral(&self, times: Range<f64>) -> f64 {
        let hours = (times.end - times.start) / 3600.0;
        match (&self.series, &self.origin) {
            (Some(series), _) => self.scale * series.integral(times),
            (None, Origin::Constant(value)) => self.scale * value * hours,
            (None, _) => self.measure.stand_in() * hours,
        }
    }
}
