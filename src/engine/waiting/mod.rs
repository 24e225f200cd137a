//! Whether a job with a deadline should wait for a cheaper or cleaner start.
//!
//! Invariant: a plan books nothing and is never stored. The job is decided afresh at each look, so
//! a restart loses nothing, and no look comes after its latest start.

mod hours;
mod room;
mod spares;

use std::fmt;

use jiff::Timestamp;

pub use spares::Spares;

use super::cluster::{Cluster, NodeId, NodeSet};
use super::forecast::{self, Forecast};
use super::objectives::{Run, Scorer};
use super::ranking::{Choices, Ranker};
use super::{Decision, Figure, Preemption, goals};
use crate::model::time::{from_unix_time, unix_time};
use crate::model::{Due, Goal, History, Objective, Pod, Policy, Text, UnitPrices};

/// What a job allows for a node to boot, unless its policy says.
const BOOT_TIME: u32 = 300;
/// Held jobs start over up to this many seconds, and a tenth of their window, so as not to stampede.
const LONGEST_SCATTER: u32 = 300;
/// A job that waits for room is looked at again no more than about this often. Room that comes
/// free calls it sooner.
const LOOKS: u32 = 4;

/// A better hour is sure, so this share of the job's cost is worth the wait.
const LEAST_SURE_SAVING: f32 = 0.0025;
/// Room may go to another pod, so it must save this share of what the job's node would cost.
pub const LEAST_HOPED_SAVING: f32 = 0.1;

/// Why a job is held.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub start: Timestamp,
    /// `None` is a node that an autoscaler would add.
    pub node: Option<Text>,
    /// It waits for that node's pods to end, and not only for the hour.
    pub needs_room: bool,
    /// `cost` or `carbon`, which the saving is in.
    pub objective: Objective,
    pub saving: f32,
    pub latest_start: Timestamp,
    /// When to decide it again, if nothing calls it before.
    pub(super) next_look: Timestamp,
    /// The seconds that it is expected to run, if room that is paid for anyway would do better.
    pub(super) would_ride: Option<u32>,
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { start, node, latest_start, .. } = self;
        write!(
            f,
            "held for a planned start at {start} on {}",
            node.as_deref().unwrap_or("a new node")
        )?;
        let when = if self.needs_room { ", when room should be free there" } else { "" };
        let unit = if self.objective == Objective::Carbon { " g of CO2e" } else { "" };
        write!(
            f,
            "{when}, saving {}{unit}; its latest start is {latest_start}",
            Figure(self.saving)
        )
    }
}

/// When a job must be let go to finish by its deadline. `None` if it has none, or its duration is
/// unknown.
pub fn latest_start(
    pod: &Pod,
    history: &History,
    policy: &Policy,
    now: Timestamp,
) -> Option<Timestamp> {
    let timing = pod.timing.as_ref()?;
    let (due, allowance) = (timing.due?, forecast::allowance(timing, history)?);
    let lead = allowance.saturating_add(policy.boot_time.unwrap_or(BOOT_TIME));
    let finish = match due {
        Due::StartBy(start) => return Some(start),
        Due::FinishBy(finish) => finish,
        Due::FinishWithin(duration) => timing.created.unwrap_or(now).checked_add(duration).ok()?,
    };
    Some(from_unix_time(unix_time(finish).saturating_sub(lead)))
}

/// From 0 to 1, and the same for a pod at each look.
fn lot_of(pod: &Pod) -> f32 {
    let seed =
        pod.uid.bytes().fold(0u64, |seed, byte| seed.wrapping_mul(131).wrapping_add(byte.into()));
    fastrand::Rng::with_seed(seed).f32()
}

/// A start, in Unix seconds, and what the job would come to on that node.
#[derive(Clone, Copy)]
struct Quote {
    value: f32,
    start: u32,
    node: NodeId,
}

/// The nodes that there are, or those that could be added.
pub struct Site<'a> {
    pub cluster: &'a Cluster,
    pub ranker: &'a mut Ranker,
}

/// Prices one job's starts.
struct Planner<'a> {
    pod: &'a Pod,
    forecast: Forecast,
    goal: [Goal; 1],
    /// In Unix seconds, like the next.
    now: u32,
    latest: u32,
    /// The seconds from its creation to its latest start.
    window: u32,
}

impl Planner<'_> {
    fn widest_scatter(&self) -> u32 {
        LONGEST_SCATTER.min(self.window / 10)
    }

    /// The best of `nodes`, for a start at this time. It is told whether they all have room now.
    fn quote(
        &self,
        site: &mut Site,
        (nodes, all_fit): (&NodeSet, bool),
        start: u32,
    ) -> Option<Quote> {
        let (cluster, wait) = (site.cluster, from_unix_time(self.now)..from_unix_time(start));
        let run = Run::later(cluster, self.pod, self.forecast, wait);
        let scorer = Scorer::new(cluster, self.pod, (&self.goal, Default::default()), run, 0);
        let choices = Choices { cluster, nodes, all_fit };
        let best = site.ranker.choose(&scorer, choices, Default::default(), None)?;
        Some(Quote { value: best.values[0].1, start, node: best.node })
    }
}

/// `decision` is what would happen to the job now.
pub fn plan(
    (mut here, spares): (Site, &mut Spares),
    (pod, policy): (&Pod, &Policy),
    decision: &Decision,
    now: Timestamp,
) -> Option<Plan> {
    let cluster = here.cluster;
    let latest_start = latest_start(pod, cluster.history(), policy, now)?;
    // A pod that can preempt needs no new node.
    let has_its_way = pod.nominated_node.is_some()
        || matches!(decision.preemption, Some(Preemption::Evict { .. } | Preemption::Underway));
    let is_obstructed = decision.feasibility.refusal.is_some()
        || decision.is_deferred()
        || decision.obstacle.is_some()
        || pod.gang().is_some();
    if unix_time(latest_start) <= unix_time(now) || has_its_way || is_obstructed {
        return None;
    }
    let objective = goals(cluster, pod, policy).iter().find_map(|goal| match goal.objective {
        Objective::Cost | Objective::LongRunCost => Some(Objective::Cost),
        other => (other == Objective::Carbon).then_some(other),
    })?;
    let created = pod.timing.as_ref()?.created.unwrap_or(now);
    let planner = Planner {
        pod,
        forecast: cluster.forecast(pod),
        goal: [Goal::of(objective)],
        now: unix_time(now),
        latest: unix_time(latest_start),
        window: unix_time(latest_start).saturating_sub(unix_time(created)),
    };
    let hours = (planner.forecast.mean_seconds() / 3600.0) as f32;

    // A job that fits nowhere would get a new node.
    let fits = decision.choice.is_some();
    let (mut site, nodes) = match fits {
        true => (Site { cluster, ranker: here.ranker }, decision.ranked()),
        false => spares.for_pod(pod),
    };
    let at_once = planner.quote(&mut site, (&nodes, true), planner.now);
    let (value_now, hourly) = match (at_once, objective) {
        (Some(now), Objective::Cost) => {
            (now.value, site.cluster.host(now.node).rate.hold_hourly() as f32)
        }
        (Some(now), _) => (now.value, 0.0),
        // We cannot tell the cheap hours of a node that we have never seen, and so might miss them.
        (None, Objective::Cost) if !cluster.has_tariff() => {
            let hourly = UnitPrices::GUESS.hourly(&pod.footprint.requests) as f32;
            (hourly * hours, hourly)
        }
        (None, _) => return None,
    };

    let (for_hour, last_chance) = match at_once {
        Some(now) => planner.best_hour(&mut site, &nodes, now),
        None => (None, planner.latest),
    };
    let least_hoped = LEAST_HOPED_SAVING * value_now.abs().max(hourly * hours);
    // Many jobs may give up their hope at one time.
    let last_chance =
        last_chance.saturating_sub((planner.widest_scatter() as f32 * lot_of(pod)) as u32);
    // Without a price for electricity, nothing costs less than 0.
    let could_fall = value_now > least_hoped || cluster.has_electricity();
    let for_room = (could_fall && last_chance > planner.now)
        .then(|| planner.best_room(&mut here, policy, &decision.feasibility, last_chance));
    let for_room = for_room.flatten().filter(|later| value_now - later.value > least_hoped);
    let needs_room =
        for_room.is_some_and(|room| for_hour.is_none_or(|hour| room.value < hour.value));
    let best = if needs_room { for_room } else { for_hour }?;

    let next_look = match needs_room {
        true => best.start.max(planner.now + planner.window.div_ceil(LOOKS)).min(last_chance),
        false => best.start,
    };
    let site = (needs_room || fits).then_some(cluster);
    Some(Plan {
        start: from_unix_time(best.start),
        node: site.map(|site| site.host(best.node).node.name.clone()),
        needs_room,
        objective,
        saving: value_now - best.value,
        latest_start,
        next_look: from_unix_time(next_look),
        would_ride: (needs_room || hourly > 0.0).then_some(planner.forecast.mean_seconds() as u32),
    })
}
