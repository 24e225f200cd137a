//! Checks a policy's spec, and turns it into the model.
//!
//! The schema repeats the simple checks so that `kubectl apply` fails early. Files get only these.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::crd::{
    AdaptiveSpec, ClassSpec, LongRunSpec, Mode, ObjectiveSpec, PolicySpec, TimelineSpec,
};
use super::prices::price_rule;
use crate::k8s::wire::Loose;
use crate::model::time::{MINUTE, Millis, SECOND};
use crate::model::{
    Adaptive, Goal, LongRun, Policy, Profile, QueueClass, Ranking, Resource, Timeline,
    parse_duration, write_duration,
};

pub(super) const MAX_FACTOR: f64 = 1e6;
const DEFAULT_THRESHOLD: (Resource, i64) = (Resource::Cpu, 4000);
const DEFAULT_INTERVAL: Millis = 10 * MINUTE;
const MOST_CLASSES: usize = 64;
const LONGEST_YIELD: u32 = 7 * 86_400;

pub fn policy(spec: PolicySpec) -> Result<Policy> {
    let ranking = match (spec.preset, spec.objectives) {
        (Some(_), Some(_)) => bail!("spec.objectives: set preset or objectives, not both"),
        (None, Some(objectives)) => Ranking::Listed(goals(objectives)?),
        (preset, None) => preset.map(Ranking::Preset).unwrap_or_default(),
    };
    let boot_time = spec.boot_time.map(|text| seconds(&text, 0..=u32::MAX));
    Ok(Policy {
        boot_time: boot_time.transpose().context("spec.bootTime")?,
        ranking,
        headroom_fallback: spec.headroom_fallback.unwrap_or(false),
        long_run: spec.long_run.map(long_run).transpose()?.unwrap_or_default(),
        queue_order: queue_order(spec.queue_order.unwrap_or_default())?,
        adaptive: spec.adaptive.map(adaptive).transpose()?.flatten(),
        tuned: None,
        manifest: None,
        front: spec.front.and_then(|front| front.method).unwrap_or_default(),
        prices: each("spec.prices", spec.prices.unwrap_or_default(), price_rule)?,
        timeline: spec.timeline.map(timeline).transpose()?,
        disabled_guards: spec.disabled_guards.unwrap_or_default(),
    })
}

/// Checks each item of the list at `path`. The check's errors start with a field of the item.
pub(super) fn each<T, U>(path: &str, items: Vec<T>, check: fn(T) -> Result<U>) -> Result<Vec<U>> {
    let checked = |(nth, item)| check(item).map_err(|error| anyhow!("{path}[{nth}].{error:#}"));
    items.into_iter().enumerate().map(checked).collect()
}

pub(super) fn up_to(limit: f64, number: f64) -> Result<f64> {
    ensure!((0.0..=limit).contains(&number), "{number} is not between 0 and {limit}");
    Ok(number)
}

fn goals(objectives: Vec<ObjectiveSpec>) -> Result<Vec<Goal>> {
    ensure!(!objectives.is_empty(), "spec.objectives: list at least one");
    let goals = each("spec.objectives", objectives, goal)?;
    for (nth, Goal { objective, .. }) in goals.iter().enumerate() {
        let repeated = goals[..nth].iter().any(|earlier| earlier.objective == *objective);
        ensure!(!repeated, "spec.objectives[{nth}].name: {objective} is listed twice");
    }
    Ok(goals)
}

fn goal(spec: ObjectiveSpec) -> Result<Goal> {
    Ok(Goal {
        objective: spec.name,
        within: spec.within.map(|text| fraction(&text.0)).transpose().context("within")?,
        weight: up_to(MAX_FACTOR, spec.weight.unwrap_or(1.0)).context("weight")? as f32,
    })
}

pub fn fraction(percentage: &str) -> Result<f32> {
    Ok(share(MAX_FACTOR, percentage)? as f32)
}

pub(super) fn share(most_percent: f64, percentage: &str) -> Result<f64> {
    let number = percentage.trim().strip_suffix('%').and_then(|number| number.trim().parse().ok());
    let number = number.ok_or_else(|| anyhow!("{percentage:?} is not a percentage, like 2%"))?;
    Ok(up_to(most_percent, number)? / 100.0)
}

fn long_run(spec: LongRunSpec) -> Result<LongRun> {
    let weight = |name: &str, given: Option<f64>, usual: f32| {
        let weight = given.map_or(Ok(usual), |it| up_to(1.0, it).map(|it| it as f32));
        weight.with_context(|| format!("spec.longRun.{name}"))
    };
    let usual = LongRun::default();
    Ok(LongRun {
        overhang: weight("overhang", spec.overhang, usual.overhang)?,
        youth: weight("youth", spec.youth, usual.youth)?,
        vacancy: weight("vacancy", spec.vacancy, usual.vacancy)?,
    })
}

fn queue_order(classes: Vec<ClassSpec>) -> Result<Vec<QueueClass>> {
    ensure!(
        classes.len() <= MOST_CLASSES,
        "spec.queueOrder: more than the limit of {MOST_CLASSES}"
    );
    each("spec.queueOrder", classes, |class| {
        let typical = Profile {
            millicores: Resource::Cpu.amount_of(class.cpu.0.parse().context("cpu")?),
            seconds: seconds(&class.duration, 0..=u32::MAX).context("duration")?,
        };
        let yields = class.yields.map(|text| seconds(&text, 0..=LONGEST_YIELD));
        let yields = yields.transpose().context("yields")?.unwrap_or(0);
        Ok(QueueClass { name: class.name.map(Into::into), typical, yields })
    })
}

fn adaptive(spec: AdaptiveSpec) -> Result<Option<Adaptive>> {
    let interval = spec.interval.map(|text| seconds(&text, 1..=86_400));
    let interval = interval.transpose().context("spec.adaptive.interval")?;
    Ok((spec.mode != Mode::Off).then_some(Adaptive {
        applies: spec.mode == Mode::Apply,
        aim: spec.goal.unwrap_or_default(),
        interval: interval.map_or(DEFAULT_INTERVAL, |seconds| Millis::from(seconds) * SECOND),
    }))
}

fn seconds(text: &Loose, allowed: RangeInclusive<u32>) -> Result<u32> {
    let text = &text.0;
    let seconds = parse_duration(text.trim())?.as_secs().try_into().unwrap_or(u32::MAX);
    let [least, most] = [allowed.start(), allowed.end()].map(|&it| write_duration(it));
    ensure!(allowed.contains(&seconds), "{text:?} is not between {least} and {most}");
    Ok(seconds)
}

fn timeline(spec: TimelineSpec) -> Result<Timeline> {
    let mut threshold = Vec::new();
    for (name, quantity) in spec.threshold.into_iter().flatten() {
        let field = || format!("spec.timeline.threshold.{name}");
        let is_resource = Resource::can_be_requested(&name);
        ensure!(is_resource, "{}: not a resource, like cpu, memory or nvidia.com/gpu", field());
        let resource = Resource::named(&name);
        let amount = resource.amount_of(quantity.0.parse().with_context(field)?);
        threshold.push((resource, amount));
    }
    if threshold.is_empty() {
        threshold.push(DEFAULT_THRESHOLD);
    }
    Ok(Timeline { home_region: spec.home_region.map(Into::into), threshold })
}
