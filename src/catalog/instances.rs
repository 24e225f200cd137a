//! Prices by region and instance type, from SkyPilot's catalogues and from lists by the month.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use crate::files::table::{self, Column, Table};
use crate::model::{PriceTerms, Text};

const HOURS_A_MONTH: f64 = 730.5;

/// For an hour.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Offer {
    pub on_demand: Option<f64>,
    pub spot: Option<f64>,
}

impl Offer {
    /// A part with no spot price costs the same on spot.
    pub fn plus(self, count: f64, part: Self) -> Self {
        let sum = |ours: Option<f64>, theirs: Option<f64>| Some(ours? + count * theirs?);
        Self {
            on_demand: sum(self.on_demand, part.on_demand),
            spot: sum(self.spot, part.spot.or(part.on_demand)),
        }
    }
}

/// The rows of one thing in one region, which may be one for each zone.
#[derive(Default)]
pub struct Rows {
    /// As the list spells it.
    pub name: Text,
    /// The sum and the count of the prices on demand, and on spot.
    totals: [(f64, u32); 2],
    /// The list that each is from. A later one takes its place.
    lists: [u32; 2],
    /// Some row gave a price of 0.
    pub has_zero: bool,
}

impl Rows {
    /// A list gives 0 for a price that it lacks, and now and then a spot price that is no saving.
    pub fn offer(&self) -> Offer {
        let [on_demand, spot] =
            self.totals.map(|(sum, count)| (count > 0).then(|| sum / f64::from(count)));
        Offer { on_demand, spot: spot.map(|spot| spot.min(on_demand.unwrap_or(spot))) }
    }
}

/// By region and then by name, both in small letters.
#[derive(Default)]
pub struct ByRegion {
    regions: BTreeMap<Text, BTreeMap<Text, Rows>>,
    list: u32,
}

impl ByRegion {
    pub fn add(&mut self, region: &str, name: &str, Offer { on_demand, spot }: Offer) {
        let names = self.regions.entry(Text::from(region).to_lowercase()).or_default();
        let rows = names.entry(Text::from(name).to_lowercase()).or_default();
        (rows.name, rows.has_zero) = (name.into(), rows.has_zero || on_demand == Some(0.0));
        for (market, price) in [on_demand, spot].into_iter().enumerate() {
            if let Some(price) = price.filter(|&price| price > 0.0) {
                let is_same_list =
                    std::mem::replace(&mut rows.lists[market], self.list) == self.list;
                let (sum, count) = if is_same_list { rows.totals[market] } else { (0.0, 0) };
                rows.totals[market] = (sum + price, count + 1);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.regions.is_empty()
    }

    pub fn of(&self, region: &str) -> impl Iterator<Item = &Rows> + use<'_> {
        self.regions.get(&*region.to_lowercase()).into_iter().flat_map(BTreeMap::values)
    }

    pub fn get(&self, region: &str, name: &str) -> Option<&Rows> {
        self.regions.get(&*region.to_lowercase())?.get(&*name.to_lowercase())
    }
}

#[derive(Default)]
pub struct Instances {
    /// The empty region is any.
    pub hosts: ByRegion,
    /// For one, where a cloud sells them apart from their hosts.
    pub accelerators: ByRegion,
}

pub fn price(text: &str) -> Result<f64> {
    let price = table::amount(text.trim_start_matches('$'))?;
    ensure!(
        price <= PriceTerms::MAX_HOURLY,
        "expected at most {}, not {text}",
        PriceTerms::MAX_HOURLY
    );
    Ok(price)
}

impl Instances {
    pub fn begin_list(&mut self) {
        self.hosts.list += 1;
        self.accelerators.list += 1;
    }

    pub fn read_skypilot(&mut self, table: Table) -> Result<()> {
        let columns = || -> Result<_> {
            let named = [&["instancetype"][..], &["region"], &["price", "priceperhour"]];
            let optional = [["spotprice"], ["acceleratorname"], ["acceleratorcount"]];
            let ([kind, region, price], [spot, accelerator, count]) =
                (named.map(|it| table.column(it)), optional.map(|it| table.optional(&it)));
            Ok(([kind?, region?, price?], [spot?, accelerator?, count?]))
        };
        let ([kind, region, on_demand], [spot, accelerator, count]) =
            columns().with_context(|| format!("line {}", table.header_line()))?;
        table.each_row(|row| {
            let offer =
                Offer { on_demand: row.parse(&on_demand, price)?, spot: row.parse(&spot, price)? };
            let region = row.require(&region, Ok)?;
            match (row.parse(&kind, Ok)?, row.parse(&accelerator, Ok)?) {
                (None, Some(name)) => {
                    let count =
                        row.parse(&count, table::amount)?.filter(|&it| it > 0.0).unwrap_or(1.0);
                    let [on_demand, spot] =
                        [offer.on_demand, offer.spot].map(|it| Some(it? / count));
                    self.accelerators.add(region, name, Offer { on_demand, spot });
                }
                _ => self.hosts.add(region, row.require(&kind, Ok)?, offer),
            }
            Ok(())
        })
    }

    /// Rows of a region, an instance type and dollars a month, as kube-resource-report keeps for AWS.
    pub fn read_monthly(&mut self, table: Table, is_spot: bool) -> Result<()> {
        let [region, kind, monthly] = [(1, "region"), (2, "instance type"), (3, "price")]
            .map(|(nth, name)| Column::numbered(nth, name));
        table.each_row(|row| {
            let hourly = Some(row.require(&monthly, price)? / HOURS_A_MONTH);
            let offer =
                Offer { on_demand: hourly.filter(|_| !is_spot), spot: hourly.filter(|_| is_spot) };
            let region = row.require(&region, Ok)?;
            let region =
                if region.eq_ignore_ascii_case("EU (Milan)") { "eu-south-1" } else { region };
            self.hosts.add(region, row.require(&kind, Ok)?, offer);
            Ok(())
        })
    }
}
