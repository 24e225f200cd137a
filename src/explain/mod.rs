//! `lsmos explain`: runs the engine on a snapshot for one pod, and keeps what each stage did.

mod explanation;

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::engine::{self, Cluster, Decision, Engine, NodeId, NodeSet, Preemption, Rules};
use crate::k8s::{Snapshot, convert, wire};
use crate::model::{Feed, LabelSelector, Pod, Policy, Source, Text, cloud};
use crate::still::Still;
pub use explanation::{
    Explanation, GangReport, Held, Lifetime, NodeReport, Placed, Price, Victims,
};

/// Where `pod` would go at the time `at`. A placed pod is first lifted off its node.
/// `policies` win over the snapshot's.
pub fn explain(
    mut snapshot: Snapshot,
    mut pod: wire::Pod,
    policies: BTreeMap<Text, Policy>,
    territory: LabelSelector,
    at: Timestamp,
) -> Result<Explanation> {
    let placed = lift(&mut pod);
    let scheduler = pod.spec.scheduler_name.clone();
    let (key, learner) = (pod.metadata.key(), learner_of(&pod).to_owned());
    let mut still = Still::new(&mut snapshot, policies, (&scheduler, &learner), territory, at)?;
    let others = still.pods_among(snapshot.pods).filter(|other| other.metadata.key() != key);
    others.for_each(|other| still.add(convert::pod(other).value));
    let Still { mut engine, mut notes, .. } = still;
    let pod = convert::pod(pod);
    notes.extend(pod.warnings);
    let pod = pod.value.identified();
    let mut gang = engine.gang_outlook(&pod, at);
    let in_gang = gang.as_mut().and_then(|gang| gang.decision.take());
    let decision = in_gang.unwrap_or_else(|| engine.decide(&pod, at));
    let (scores, front) = engine.survey(&pod, &decision, at);
    let obstacle = obstacle(&pod).filter(|_| placed.is_none());
    let plan = engine.plan(&pod, &decision, at).filter(|_| obstacle.is_none());

    let cluster = engine.cluster();
    let (policy_name, policy) = engine.policies().of(&pod);
    let goals = engine::goals(cluster, &pod, policy);
    let mut nodes: BTreeMap<NodeId, NodeReport> =
        cluster.hosts().map(|(id, _)| (id, report(cluster, id, &decision, &front, at))).collect();
    for (index, id) in scores.ids().enumerate() {
        let values = goals.iter().map(|goal| goal.objective).zip(scores.values(index));
        nodes.entry(id as NodeId).and_modify(|node| node.objectives = values.collect());
    }
    if let Ok(rules) = Rules::of(cluster, &pod) {
        let describe = rules.describer();
        for (reason, rejected) in &decision.feasibility.rejections {
            for (id, detail) in rejected.ones().filter_map(|id| Some((id, describe(id, reason)?))) {
                nodes
                    .entry(id)
                    .and_modify(|node| node.details.push(detail))
                    .and_modify(|node| node.details.dedup());
            }
        }
    }
    let mut nodes: Vec<_> = nodes.into_values().collect();
    nodes.sort_by(|a, b| a.name.cmp(&b.name));

    notes.extend(caveats(&engine, &pod, placed.is_none(), at));
    notes.extend(pod.gang().filter(|_| gang.is_none()).map(|name| {
        format!("there is no PodGroup {name}; where its CRD is installed, the pod waits for it")
    }));
    let forecast = cluster.forecast(&pod);
    let latest_start = engine::latest_start(&pod, cluster.history(), policy, at);
    let winner = decision.choice.as_ref().map(|choice| cluster.host(choice.node).node.name.clone());
    let hold = obstacle.map(String::from).or(plan.as_ref().map(ToString::to_string));
    let gang_obstacle = gang.as_ref().and_then(|gang| gang.obstacle.clone());
    let winner = winner.filter(|_| gang_obstacle.is_none());
    let why = gang_obstacle.unwrap_or_else(|| decision.to_string());
    let victims = match (&gang, &decision.preemption) {
        (Some(gang), _) => gang.node.clone().map(|node| (node, &gang.victims)),
        (None, Some(Preemption::Evict { node, victims })) if plan.is_none() => {
            Some((cluster.host(*node).node.name.clone(), victims))
        }
        _ => None,
    };
    let message = match (&hold, &winner) {
        (None, _) => why,
        (Some(hold), Some(node)) => format!("{hold}; otherwise it would go to {node}"),
        (Some(hold), None) => format!("{hold}; besides, {why}"),
    };
    Ok(Explanation {
        pod: pod.to_string(),
        at,
        policy: policy_name.into(),
        settings: policy.settings(),
        tuned_since: policy.tuned,
        class: engine.class_of(&pod).cloned(),
        chosen: winner.filter(|_| hold.is_none()),
        message,
        placed,
        lifetime: Lifetime::of(&pod, &forecast, latest_start),
        held: plan.as_ref().map(Held::of),
        gang: gang.as_ref().zip(pod.gang()).map(|(gang, name)| GangReport {
            name: name.clone(),
            size: gang.size,
            running: gang.running,
            pending: gang.pending,
            fit: gang.fitting,
        }),
        preemption: victims.filter(|(_, victims)| !victims.is_empty()).map(|(node, victims)| {
            Victims { node, victims: victims.iter().map(ToString::to_string).collect() }
        }),
        notes,
        nodes,
        requests: pod.footprint.requests.clone(),
        goals: goals.to_vec(),
        costed_time: SignedDuration::from_secs(forecast.mean_seconds().round() as i64),
    })
}

/// The scheduler whose learned durations apply. One that only lsmos's extender sees has no name for it.
pub fn learner_of(pod: &wire::Pod) -> &str {
    Some(&*pod.spec.scheduler_name).filter(|&name| name != "default-scheduler").unwrap_or("lsmos")
}

/// Makes a placed pod pending again, and says where it was.
fn lift(pod: &mut wire::Pod) -> Option<Placed> {
    pod.is_bound().then(|| {
        pod.status.nominated_node_name.clear();
        let decision = pod.metadata.annotations.decision.take().map(Text::from);
        Placed { node: std::mem::take(&mut pod.spec.node_name), decision }
    })
}

/// What could make the answer differ from what the reader expects.
fn caveats(engine: &Engine, pod: &Pod, is_pending: bool, at: Timestamp) -> Vec<String> {
    let (cluster, (_, policy)) = (engine.cluster(), engine.policies().of(pod));
    let scheduler = &pod.constraints.scheduler;
    let elsewhere = (is_pending && scheduler != "lsmos")
        .then(|| format!("the pod names the scheduler {scheduler:?}; this is what lsmos would do"));
    let nights = engine::assumes_cheap_nights(cluster, pod, policy)
        .then(|| "no tariff is set, so timeline counts 22:00 to 06:00 at half price".into());
    let home = policy.timeline.as_ref().and_then(|timeline| timeline.home_region.as_deref());
    let homeless = home
        .filter(|_| !cluster.hosts().any(|(_, host)| cloud::region(&host.node.labels) == home))
        .map(|home| format!("no node is in the home region, {home:?}"));
    let unheld = (pod.has_deadline() && !cluster.forecast(pod).is_known)
        .then(|| "the pod has a deadline, but its duration is unknown, so it is never held".into());
    let mut notes = Vec::from_iter(
        [elsewhere, engine.policies().warning(pod), nights, homeless, unheld].into_iter().flatten(),
    );
    let feeds = engine.policies().default_policy().feeds();
    notes.extend(Feed::forecasts(feeds, at.as_second()..at.as_second() + 1));
    notes
}

/// Why the scheduler would not try this pod at all.
fn obstacle(pod: &Pod) -> Option<&'static str> {
    match (pod.terminating, pod.constraints.gated) {
        (true, _) => Some("the pod is being deleted"),
        (_, true) => Some("the pod waits for its scheduling gates"),
        _ => None,
    }
}

fn report(
    cluster: &Cluster,
    id: NodeId,
    decision: &Decision,
    front: &NodeSet,
    at: Timestamp,
) -> NodeReport {
    let host = cluster.host(id);
    let (feasibility, rate) = (&decision.feasibility, &host.rate);
    let rejections = feasibility.rejections.iter().filter(|(_, nodes)| nodes.contains(id));
    let refusal = feasibility.refusal.iter().map(ToString::to_string);
    let zone =
        rate.clock.zone.as_ref().or(rate.clock.tariff.as_ref().map(|_| rate.clock.zone_or_utc()));
    let second = at.as_second() as f64;
    let value_now = |feed: &Feed| (feed.integral(second..second + 1.0) * 3600.0) as f32;
    NodeReport {
        name: host.node.name.clone(),
        feasible: feasibility.feasible.contains(id),
        reasons: rejections.map(|(reason, _)| reason.to_string()).chain(refusal).collect(),
        removed_by: decision
            .guarded
            .iter()
            .find(|(_, nodes)| nodes.contains(id))
            .map(|&(guard, _)| guard),
        details: Vec::new(),
        on_front: front.contains(id),
        objectives: Vec::new(),
        price: Price {
            hourly: rate.hourly,
            billing: rate.billing,
            source: match rate.source {
                Source::Annotation => "annotation".into(),
                Source::Rule(nth) => format!("policy prices[{nth}]"),
                Source::Guess => "guess".into(),
                Source::Needless | Source::Unpriced => "unpriced".into(),
            },
            watts: (rate.clock.electricity.is_some() || rate.clock.carbon.is_some())
                .then_some(rate.kilowatts * 1000.0),
            electricity: rate.clock.electricity.as_deref().map(value_now),
            carbon: rate.clock.carbon.as_deref().map(value_now),
            tariff_factor: rate.clock.factor_at(at),
        },
        time_zone: zone.and_then(TimeZone::iana_name).map(String::from),
        local_time: zone.map(|zone| zone.to_datetime(at).strftime("%a %H:%M").to_string()),
        available_until: cluster.end_of(&host.node),
    }
}
