//! A bill that no placement could beat.
//!
//! Nodes that must be up are paid for. At each moment, what the pods request beyond those and the
//! prepaid ones is poured, one resource at a time, into the cheapest nodes, which boot and go at once
//! and charge their tariff's lowest rate. The dearest resource sets the bound.

use std::collections::BTreeSet;

use super::{Edge, bill, energy};
use crate::model::time::hours;
use crate::model::{Billing, Resource, Tariff};
use crate::sim::Scenario;
use crate::sim::log::{Kit, Log};
use crate::sim::site::Given;

/// Some like nodes.
struct Offer {
    kit: Kit,
    /// How many are up in any case, and how many more could be.
    committed: usize,
    optional: usize,
}

impl Offer {
    /// The recorded nodes of a pool differ a little from each other.
    fn match_the_best_of(&mut self, member: &Kit) {
        let Kit { rate, size, overhead, .. } = &mut self.kit;
        rate.hourly = rate.hourly.min(member.rate.hourly);
        member.size.iter().for_each(|(resource, amount)| size.raise(resource, amount));
        *overhead = overhead
            .iter()
            .map(|(it, amount)| (it.clone(), amount.min(member.overhead.get(it))))
            .collect();
    }
}

pub fn lower_bound(scenario: &Scenario, log: &Log, edges: &[Edge]) -> f64 {
    let Scenario { trace, site, .. } = scenario;
    let kit = |node, overhead| Kit::of(node, overhead, scenario.prices());
    let whole = trace.begin..log.horizon;
    let mut pools = Vec::from_iter(site.pools.iter().map(|pool| {
        let offer = Offer {
            kit: kit(&pool.template, &pool.overhead),
            committed: pool.min,
            optional: pool.max - pool.min,
        };
        (offer, whole.clone())
    }));
    let mut fixed = Vec::new();
    for Given { node, overhead, pool, life } in &site.given {
        let kit = kit(node, overhead);
        match *pool {
            Some(pool) => pools[pool].0.match_the_best_of(&kit),
            None => fixed.push((
                Offer { kit, committed: 1, optional: 0 },
                life.start.max(whole.start)..life.end.min(whole.end),
            )),
        }
    }
    let (offers, lives): (Vec<_>, Vec<_>) =
        fixed.into_iter().chain(pools).filter(|(_, life)| !life.is_empty()).unzip();
    let committed =
        offers.iter().zip(lives).filter(|(offer, _)| offer.kit.rate.billing == Billing::Node);
    let mut bound: f64 = committed
        .map(|(it, life)| it.committed as f64 * bill::cost(&it.kit.rate, trace.calendar, life))
        .sum();

    let requests = || trace.shapes.iter().map(|shape| &shape.pod.footprint.requests);
    let resources: BTreeSet<_> =
        requests().flat_map(|it| it.iter().map(|(resource, _)| resource)).collect();
    let resources = Vec::from_iter(resources);
    let markets: Vec<_> = resources.iter().map(|resource| Market::of(resource, &offers)).collect();
    let index = |(resource, amount): (&Resource, i64)| {
        Some((resources.binary_search(&resource).ok()?, amount))
    };
    let demands: Vec<Vec<_>> = requests().map(|it| it.iter().filter_map(index).collect()).collect();

    let (mut demand, mut since) = (vec![0i128; resources.len()], trace.begin);
    for edge in edges {
        if edge.time > since {
            let hourly =
                markets.iter().zip(&demand).map(|(market, &amount)| market.hourly(amount as f64));
            bound += hourly.fold(0.0, f64::max) * hours(edge.time - since);
            since = edge.time;
        }
        let task = &trace.tasks[log.stints[edge.stint as usize].task as usize];
        for &(resource, amount) in &demands[task.shape as usize] {
            demand[resource] += i128::from(if edge.starts { amount } else { -amount });
        }
    }
    let kits = offers.iter().map(|offer| &offer.kit).chain(log.nodes.iter().map(|it| &*it.kit));
    bound + energy::least_money(scenario, log, kits)
}

/// The least that an amount of one resource costs an hour.
#[derive(Default)]
struct Market {
    /// What adds nothing to the bill.
    free: f64,
    /// The cheapest first.
    tiers: Vec<Tier>,
    /// Where only whole nodes are sold: the largest size, and the lowest price.
    best_node: Option<(f64, f64)>,
}

#[derive(Clone, Copy, Default)]
struct Tier {
    unit_price: f64,
    /// The amount in the tiers before this one, and its price.
    before: (f64, f64),
}

impl Market {
    fn of(resource: &Resource, offers: &[Offer]) -> Self {
        let (mut market, mut lots, mut sells_shares) = (Self::default(), Vec::new(), false);
        for Offer { kit, committed, optional } in
            offers.iter().filter(|it| it.kit.room(resource) > 0)
        {
            let (room, committed, optional) =
                (kit.room(resource) as f64, *committed as f64, *optional as f64);
            let hourly = kit.rate.hourly
                * f64::from(kit.rate.clock.tariff.as_ref().map_or(1.0, Tariff::least_factor));
            match kit.rate.billing {
                Billing::Use if bill::is_metered(resource, &kit.size) => {
                    lots.push((
                        hourly / kit.size.get(resource) as f64,
                        room * (committed + optional),
                    ));
                    sells_shares = true;
                }
                Billing::Use | Billing::Prepaid => market.free += room * (committed + optional),
                Billing::Node => {
                    market.free += room * committed;
                    if optional > 0.0 {
                        lots.push((hourly / room, room * optional));
                        let (size, price) = market.best_node.unwrap_or((room, hourly));
                        market.best_node = Some((size.max(room), price.min(hourly)));
                    }
                }
            }
        }
        lots.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut before = (0.0, 0.0);
        for (unit_price, amount) in lots {
            market.tiers.push(Tier { unit_price, before });
            before = (before.0 + amount, before.1 + amount * unit_price);
        }
        Self { best_node: market.best_node.filter(|_| !sells_shares), ..market }
    }

    fn hourly(&self, amount: f64) -> f64 {
        let excess = amount - self.free;
        let Some(tier) =
            self.tiers[..self.tiers.partition_point(|tier| tier.before.0 < excess)].last()
        else {
            return 0.0;
        };
        let poured = tier.before.1 + (excess - tier.before.0) * tier.unit_price;
        poured.max(self.best_node.map_or(0.0, |(size, price)| (excess / size).ceil() * price))
    }
}
