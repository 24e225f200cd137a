//! The settings that a search may try: some to begin with, and steps from one to another.

use fastrand::Rng;

use super::Class;
use crate::model::Objective::{self, *};
use crate::model::{Goal, Lifetime, LongRun, Preset, QueueClass, Ranking, Rate, Settings};
use crate::sim::Scenario;

const BUDGETS: [Option<f32>; 9] = [
    None,
    Some(0.0),
    Some(0.005),
    Some(0.01),
    Some(0.02),
    Some(0.05),
    Some(0.1),
    Some(0.25),
    Some(1.0),
];
const WEIGHTS: [f32; 7] = [0.0, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0];
const TOLLS: [f32; 7] = [0.0, 0.03, 0.1, 0.2, 0.3, 0.5, 0.8];
const VACANCIES: [f32; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];
const HOUR: u32 = 3600;
const WEEK: u32 = 7 * 24 * HOUR;
const YIELDS: [u32; 7] = [0, 600, HOUR, 6 * HOUR, 24 * HOUR, 72 * HOUR, WEEK];

/// A queue order of few parts, which is less likely to fit noise than a free one. A class yields for
/// `least`, and for `times` its duration, scaled by its size to the power of `size`.
#[derive(Clone, Copy)]
struct Ladder {
    least: u32,
    times: f64,
    size: f64,
}

pub struct Space<'a> {
    start: &'a Settings,
    /// Empty if no pod waits, so that their order hardly matters.
    classes: &'a [Class],
    /// Those that may be added, changed or dropped. The replay could not show what the rest are for.
    objectives: Vec<Objective>,
    /// Whether `longRunCost` can differ from `cost`.
    has_paid_jobs: bool,
}

impl<'a> Space<'a> {
    pub fn new(scenario: &Scenario, start: &'a Settings, classes: &'a [Class]) -> Self {
        let footprints = || scenario.trace.shapes.iter().map(|shape| &shape.pod.footprint);
        let mut objectives = vec![Cost, LongRunCost, CpuLeft, CpuLoad, Headroom];
        if footprints().any(|it| it.requests.memory > 0) {
            objectives.extend([MemoryLeft, MemoryLoad]);
        }
        objectives.extend(
            footprints().any(|it| it.requests.accelerator_count() > 0).then_some(Stranding),
        );
        let nodes = scenario.site.pools.iter().map(|pool| &pool.template);
        let mut nodes = nodes.chain(scenario.site.given.iter().map(|given| &given.node));
        let has_paid_jobs = footprints().any(|it| it.lifetime == Lifetime::Job)
            && nodes.any(|node| Rate::of(node, scenario.prices()).hold_hourly() > 0.0);
        Self { start, classes, objectives, has_paid_jobs }
    }

    pub fn seeds(&self) -> Vec<Settings> {
        let preset = |preset| Settings {
            ranking: Ranking::Preset(preset),
            headroom_fallback: false,
            ..self.start.clone()
        };
        let mut seeds = vec![preset(Preset::Cost)];
        for (least, times) in
            [(0, 4.0), (0, 32.0), (0, 1.0), (0, 256.0), (24 * HOUR, 4.0), (WEEK, 0.0)]
        {
            let queue_order = self.lined_up(Ladder { least, times, size: 0.0 });
            seeds.extend(
                (!self.classes.is_empty()).then(|| Settings { queue_order, ..self.start.clone() }),
            );
        }
        for (overhang, youth, vacancy) in
            [(0.3, 0.1, 0.25), (0.1, 0.2, 1.0), (0.3, 0.2, 0.5), (0.1, 0.05, 0.25)]
        {
            let long_run = LongRun { overhang, youth, vacancy };
            seeds.extend(self.has_paid_jobs.then(|| Settings { long_run, ..preset(Preset::Cost) }));
        }
        seeds.extend([1, 16].map(|quarters| scale_threshold(self.start.clone(), quarters)));
        seeds.extend([Preset::Headroom, Preset::Balanced].map(preset));
        seeds.push(self.listing(self.start, Preset::Cost.goals().to_vec()));
        seeds.into_iter().map(|seed| self.with_kept_goals(seed)).collect()
    }

    /// The start's `carbon` stays, and its `stranding` if no accelerator could show what that is for.
    fn with_kept_goals(&self, seed: Settings) -> Settings {
        let lacks = |goal: &&Goal| {
            matches!(goal.objective, Carbon | Stranding)
                && !self.objectives.contains(&goal.objective)
                && seed.ranking.goals().iter().all(|it| it.objective != goal.objective)
        };
        match Vec::from_iter(self.start.ranking.goals().iter().filter(lacks).copied()) {
            kept if kept.is_empty() => seed,
            kept => self.listing(&seed, [kept, self.goals_of(&seed)].concat()),
        }
    }

    fn goals_of(&self, settings: &Settings) -> Vec<Goal> {
        match &settings.ranking {
            Ranking::Preset(Preset::Cost) if self.has_paid_jobs => Preset::COST_OF_A_JOB.to_vec(),
            ranking => ranking.goals().to_vec(),
        }
    }

    /// One to three steps away.
    pub fn near(&self, settings: &Settings, rng: &mut Rng) -> Settings {
        (0..rng.usize(1..=3)).fold(settings.clone(), |settings, _| match rng.u8(..12) {
            0 if !settings.threshold.is_empty() => {
                scale_threshold(settings, draw(&[1, 2, 8, 16], rng))
            }
            1..=7 if !self.classes.is_empty() && (rng.bool() || !self.has_paid_jobs) => {
                self.reorder(settings, rng)
            }
            1..=8 if self.has_paid_jobs => reweigh(settings, rng),
            _ => self.rerank(&settings, rng),
        })
    }

    fn rerank(&self, settings: &Settings, rng: &mut Rng) -> Settings {
        let mut goals = self.goals_of(settings);
        let objective = draw(&self.objectives, rng);
        match (goals.iter().position(|goal| goal.objective == objective), rng.u8(..6)) {
            (None, _) => {
                goals.push(Goal { weight: draw(&WEIGHTS[1..], rng), ..Goal::of(objective) })
            }
            (Some(nth), 0) if goals.len() > 1 => drop(goals.remove(nth)),
            (Some(nth), 1) => goals[..=nth].rotate_right(1),
            (Some(nth), 2 | 3) => goals[nth].within = draw(&BUDGETS, rng),
            (Some(nth), _) => goals[nth].weight = draw(&WEIGHTS, rng),
        }
        if goals.iter().any(Goal::has_say) {
            self.listing(settings, goals)
        } else {
            settings.clone()
        }
    }

    /// A replay cannot see that packing pods with no requests overloads a node.
    fn listing(&self, settings: &Settings, goals: Vec<Goal>) -> Settings {
        let headroom_fallback =
            self.start.headroom_fallback || matches!(self.start.ranking, Ranking::Preset(_));
        Settings { ranking: Ranking::Listed(goals), headroom_fallback, ..settings.clone() }
    }

    fn reorder(&self, mut settings: Settings, rng: &mut Rng) -> Settings {
        if settings.queue_order.is_empty() || rng.u8(..4) > 0 {
            let (times, size) =
                (f64::from(rng.i32(-1..=8)).exp2(), draw(&[-0.5, 0.0, 0.0, 0.5, 1.0], rng));
            settings.queue_order = self.lined_up(Ladder {
                least: draw(&YIELDS[..5], rng) * rng.u32(..2),
                times,
                size,
            });
        } else {
            let nth = rng.usize(..settings.queue_order.len());
            settings.queue_order[nth].yields = draw(&YIELDS, rng);
        }
        settings
    }

    fn lined_up(&self, Ladder { least, times, size }: Ladder) -> Vec<QueueClass> {
        let usual: f64 =
            self.classes.iter().map(|it| it.share * it.typical.millicores as f64).sum();
        let rung = |Class { name, typical, .. }: &Class| {
            let more =
                times * f64::from(typical.seconds) * (typical.millicores as f64 / usual).powf(size);
            let yields = least.saturating_add(more as u32).min(WEEK);
            let unit = if yields < 3 * HOUR { 60 } else { HOUR };
            QueueClass { name: Some(name.clone()), typical: *typical, yields: yields / unit * unit }
        };
        self.classes.iter().map(rung).collect()
    }
}

fn reweigh(mut settings: Settings, rng: &mut Rng) -> Settings {
    match rng.u8(..3) {
        0 => settings.long_run.overhang = draw(&TOLLS, rng),
        1 => settings.long_run.youth = draw(&TOLLS, rng),
        _ => settings.long_run.vacancy = draw(&VACANCIES, rng),
    }
    settings
}

fn scale_threshold(mut settings: Settings, quarters: i64) -> Settings {
    settings
        .threshold
        .iter_mut()
        .for_each(|(_, amount)| *amount = (amount.saturating_mul(quarters) / 4).max(1));
    settings
}

fn draw<T: Copy>(choices: &[T], rng: &mut Rng) -> T {
    choices[rng.usize(..choices.len())]
}
