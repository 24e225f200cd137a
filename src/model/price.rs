//! What a node costs, and how that follows from its annotations, the policy and its labels.

use std::ops::Range;

use anyhow::{Result, anyhow};
use jiff::tz::{TimeZone, TimeZoneDatabase};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Feed, GIB, Labels, Measure, Node, Resources, Tariff, cloud, regions};

const GUESS_SPOT_FACTOR: f64 = 0.35;
/// What a node draws in use, unless a rule says. A CPU's figure includes its memory.
const WATTS_PER_CPU: f64 = 5.0;
const WATTS_PER_ACCELERATOR: f64 = 300.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Billing {
    Node,
    Use,
    Prepaid,
}

/// What a node's annotations or a rule can say. A field that is `None` is left to the next place.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PriceTerms {
    pub hourly: Option<f64>,
    pub billing: Option<Billing>,
    pub time_zone: Option<TimeZone>,
}

impl PriceTerms {
    /// High enough for any currency, and low enough that a year's cost is a finite `f32`.
    pub const MAX_HOURLY: f64 = 1e12;
}

/// For an hour of one CPU, one GiB and one accelerator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UnitPrices {
    pub cpu: f64,
    pub memory: f64,
    pub gpu: f64,
}

impl UnitPrices {
    /// In dollars, near the big clouds' on-demand list prices.
    pub const GUESS: Self = Self { cpu: 0.032, memory: 0.004, gpu: 1.0 };

    pub fn hourly(&self, size: &Resources) -> f64 {
        let hourly = self.cpu * size.cpu as f64 / 1000.0
            + self.memory * size.memory as f64 / GIB
            + self.gpu * size.devices();
        hourly.min(PriceTerms::MAX_HOURLY)
    }
}

/// A rule's price, before any discount.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sticker {
    Hourly(f64),
    PerUnit(UnitPrices),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PriceRule {
    pub labels: Labels,
    pub sticker: Option<Sticker>,
    /// It wins over `sticker` on a spot node.
    pub spot_sticker: Option<Sticker>,
    /// As a fraction.
    pub discount: Option<f64>,
    pub billing: Option<Billing>,
    pub time_zone: Option<TimeZone>,
    pub tariff: Option<Tariff>,
    pub watts: Option<f64>,
    pub electricity: Option<Box<Feed>>,
    pub carbon: Option<Box<Feed>>,
}

impl PriceRule {
    pub fn feeds(&self) -> impl Iterator<Item = &Feed> {
        self.electricity.iter().chain(&self.carbon).map(Box::as_ref)
    }

    pub fn feeds_mut(&mut self) -> impl Iterator<Item = &mut Feed> {
        self.electricity.iter_mut().chain(&mut self.carbon).map(Box::as_mut)
    }
}

/// Where a node's hourly price came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Annotation,
    /// The index of a rule in the default policy.
    Rule(usize),
    Guess,
    /// It is said to be prepaid, so it needs no price.
    Needless,
    Unpriced,
}

/// What makes a price vary with time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clock {
    pub zone: Option<TimeZone>,
    pub tariff: Option<Tariff>,
    pub electricity: Option<Box<Feed>>,
    pub carbon: Option<Box<Feed>>,
}

impl Clock {
    /// The money for drawing a kW over these Unix seconds. With no feed, it is in the node's price.
    pub fn money_per_kw(&self, times: Range<f64>) -> f64 {
        self.electricity.as_ref().map_or(0.0, |feed| feed.integral(times) / 1000.0)
    }

    pub fn grams_per_kw(&self, times: Range<f64>) -> f64 {
        let stand_in = Measure::Carbon.stand_in() * (times.end - times.start) / 3600.0;
        self.carbon.as_ref().map_or(stand_in, |feed| feed.integral(times))
    }

    /// `None` if it has no tariff.
    pub fn factor_at(&self, time: Timestamp) -> Option<f32> {
        Some(
            self.tariff.as_ref()?.spans(self.zone_or_utc(), time, SignedDuration::from_secs(1))[0]
                .factor,
        )
    }

    pub fn zone_or_utc(&self) -> &TimeZone {
        static UTC: TimeZone = TimeZone::UTC;
        self.zone.as_ref().unwrap_or(&UTC)
    }
}

/// A node's price, with every field settled.
#[derive(Clone, Debug, PartialEq)]
pub struct Rate {
    pub billing: Billing,
    pub hourly: f64,
    pub source: Source,
    /// What the whole node draws in use.
    pub kilowatts: f64,
    pub clock: Clock,
}

impl Rate {
    pub fn of(node: &Node, rules: &[PriceRule]) -> Self {
        let (labels, size, own) = (&node.labels, &node.allocatable, &node.price);
        let matching = rules.iter().enumerate().filter(|(_, rule)| labels.includes(&rule.labels));
        let matching = Vec::from_iter(matching);
        let rules = || matching.iter().map(|&(_, rule)| rule);

        let is_spot = cloud::is_spot(labels);
        let listed = matching.iter().find_map(|&(nth, rule)| {
            let hourly = match rule.spot_sticker.filter(|_| is_spot).or(rule.sticker)? {
                Sticker::Hourly(hourly) => hourly,
                Sticker::PerUnit(prices) => prices.hourly(size),
            };
            Some((Source::Rule(nth), hourly))
        });
        let guessed = || {
            let factor = if is_spot { GUESS_SPOT_FACTOR } else { 1.0 };
            cloud::is_rented(labels)
                .then(|| (Source::Guess, UnitPrices::GUESS.hourly(size) * factor))
        };
        let net = 1.0 - rules().find_map(|rule| rule.discount).unwrap_or(0.0);
        let discounted = listed.or_else(guessed).map(|(source, hourly)| (source, hourly * net));
        let price = own.hourly.map(|hourly| (Source::Annotation, hourly)).or(discounted);

        let usual = if cloud::is_reserved(labels) { Billing::Prepaid } else { Billing::Node };
        let billing = own.billing.or_else(|| rules().find_map(|it| it.billing)).unwrap_or(usual);
        let (source, hourly, billing) = match price {
            Some((Source::Guess, _)) | None if billing == Billing::Prepaid => {
                (Source::Needless, 0.0, billing)
            }
            Some((source, hourly)) => (source, hourly, billing),
            None => (Source::Unpriced, 0.0, Billing::Prepaid),
        };

        let zone = own.time_zone.as_ref().or_else(|| rules().find_map(|it| it.time_zone.as_ref()));
        let of_region = || parse_time_zone(regions::time_zone_name(cloud::region(labels)?)?).ok();
        let clock = Clock {
            zone: zone.cloned().or_else(of_region),
            tariff: rules().find_map(|rule| rule.tariff.clone()),
            electricity: rules().find_map(|rule| rule.electricity.clone()),
            carbon: rules().find_map(|rule| rule.carbon.clone()),
        };
        let watts = rules().find_map(|rule| rule.watts).unwrap_or_else(|| {
            WATTS_PER_CPU * size.cpu as f64 / 1000.0 + WATTS_PER_ACCELERATOR * size.devices()
        });
        Self { billing, hourly, source, kilowatts: watts / 1000.0, clock }
    }

    pub fn paid_hourly(&self) -> f64 {
        if self.billing == Billing::Prepaid { 0.0 } else { self.hourly }
    }

    /// The price of keeping the node up, whatever is on it.
    pub fn hold_hourly(&self) -> f64 {
        if self.billing == Billing::Node { self.hourly } else { 0.0 }
    }
}

/// Reads the zone from the binary's own database, so that every host gives the same placements.
pub fn parse_time_zone(name: &str) -> Result<TimeZone> {
    TimeZoneDatabase::bundled()
        .get(name.trim())
        .map_err(|_| anyhow!("{name:?} is not an IANA time zone; write it like Asia/Tokyo"))
}
