//! What a node costs, and how that follows from its annotations, the policy and its labels.

use anyhow::{Result, anyhow};
use jiff::tz::{TimeZone, TimeZoneDatabase};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{GIB, Labels, Node, Tariff, cloud, regions};

/// Dollars an hour, near the big clouds' on-demand list prices.
const GUESS_PER_CPU: f64 = 0.032;
const GUESS_PER_GIB: f64 = 0.004;
const GUESS_PER_ACCELERATOR: f64 = 1.0;
const GUESS_SPOT_FACTOR: f64 = 0.35;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Billing {
    Node,
    Use,
    Prepaid,
}

/// What one place says of a price. A field that is `None` is left to the next place.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PriceTerms {
    pub hourly: Option<f64>,
    pub billing: Option<Billing>,
    pub time_zone: Option<TimeZone>,
    pub tariff: Option<Tariff>,
}

impl PriceTerms {
    /// High enough for any currency, and low enough that a year's cost is a finite `f32`.
    pub const MAX_HOURLY: f64 = 1e12;
}

#[derive(Clone, Debug, PartialEq)]
pub struct PriceRule {
    pub labels: Labels,
    pub terms: PriceTerms,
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
}

impl Clock {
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
    pub clock: Clock,
}

impl Rate {
    pub fn of(node: &Node, rules: &[PriceRule]) -> Self {
        let matching = rules.iter().enumerate().filter(|(_, r)| node.labels.includes(&r.labels));
        let places: Vec<(Source, &PriceTerms)> = [(Source::Annotation, &node.price)]
            .into_iter()
            .chain(matching.map(|(nth, rule)| (Source::Rule(nth), &rule.terms)))
            .collect();
        let terms = || places.iter().map(|&(_, terms)| terms);

        let stated = places.iter().find_map(|(source, terms)| Some((*source, terms.hourly?)));
        let guessed = || cloud::is_rented(&node.labels).then(|| (Source::Guess, guess(node)));
        let billing = terms().find_map(|terms| terms.billing).unwrap_or(Billing::Node);
        let (source, hourly, billing) = match stated.or_else(guessed) {
            Some((source, hourly)) => (source, hourly, billing),
            None if billing == Billing::Prepaid => (Source::Needless, 0.0, billing),
            None => (Source::Unpriced, 0.0, Billing::Prepaid),
        };
        let zone = terms().find_map(|terms| terms.time_zone.clone()).or_else(|| {
            parse_time_zone(regions::time_zone_name(cloud::region(&node.labels)?)?).ok()
        });
        let tariff = terms().find_map(|terms| terms.tariff.clone());
        Self { billing, hourly, source, clock: Clock { zone, tariff } }
    }

    pub fn paid_hourly(&self) -> f64 {
        if self.billing == Billing::Prepaid { 0.0 } else { self.hourly }
    }
}

fn guess(node: &Node) -> f64 {
    let size = &node.allocatable;
    let on_demand = GUESS_PER_CPU * size.cpu as f64 / 1000.0
        + GUESS_PER_GIB * size.memory as f64 / GIB
        + GUESS_PER_ACCELERATOR * size.accelerator_count() as f64;
    let factor = if cloud::is_spot(&node.labels) { GUESS_SPOT_FACTOR } else { 1.0 };
    (on_demand * factor).min(PriceTerms::MAX_HOURLY)
}

/// Reads the zone from the binary's own database, so that every host gives the same placements.
pub fn parse_time_zone(name: &str) -> Result<TimeZone> {
    TimeZoneDatabase::bundled()
        .get(name.trim())
        .map_err(|_| anyhow!("{name:?} is not an IANA time zone; write it like Asia/Tokyo"))
}
