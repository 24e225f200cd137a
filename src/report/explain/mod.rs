//! Runs the engine on a snapshot for one pod, and keeps what each stage did.

mod explanation;
mod table;

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::engine::{self, Change, Cluster, Decision, Engine, NodeId, NodeSet, Preemption, Rules};
use crate::k8s::{Snapshot, convert, wire};
use crate::model::{Feed, History, Pod, Policy, Source, Tariff, Text, cloud};
use explanation::{Explanation, Held, Lifetime, NodeReport, Placed, Price, Victims};

/// Where `pod` would go at the time `at`. A placed pod is first lifted off its node.
/// `policies` win over the snapshot's.
pub fn explain(
    mut snapshot: Snapshot,
    mut pod: wire::Pod,
    mut policies: BTreeMap<Text, Policy>,
    at: Timestamp,
) -> Result<Explanation> {
    let placed = lift(&mut pod);
    snapshot.add_policies_to(&mut policies);
    snapshot.add_series_to(&mut policies)?;
    let history = snapshot.history(learner_of(&pod));
    let mut notes = snapshot.warnings.clone();
    let pod = convert::pod(pod);
    notes.extend(pod.warnings);
    let pod = identified(pod.value);
    let mut engine = load(snapshot, &pod, (policies, history), at, &mut notes);
    let decision = engine.decide(&pod, at);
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
    let forecast = cluster.forecast(&pod);
    let latest_start = engine::latest_start(&pod, cluster.history(), policy, at);
    let winner = decision.choice.as_ref().map(|choice| cluster.host(choice.node).node.name.clone());
    let hold = obstacle.map(String::from).or(plan.as_ref().map(ToString::to_string));
    let message = match (&hold, &winner) {
        (None, _) => decision.to_string(),
        (Some(hold), Some(node)) => format!("{hold}; otherwise it would go to {node}"),
        (Some(hold), None) => format!("{hold}; besides, {decision}"),
    };
    Ok(Explanation {
        pod: pod.to_string(),
        at,
        policy: policy_name.into(),
        chosen: winner.filter(|_| hold.is_none()),
        message,
        placed,
        lifetime: Lifetime::of(&pod, &forecast, latest_start),
        held: plan.as_ref().map(Held::of),
        preemption: match &decision.preemption {
            Some(Preemption::Evict { node, victims }) if plan.is_none() => Some(Victims {
                node: cluster.host(*node).node.name.clone(),
                victims: victims.iter().map(ToString::to_string).collect(),
            }),
            _ => None,
        },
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

/// A manifest has no UID.
fn identified(pod: Pod) -> Pod {
    if pod.uid.is_empty() { Pod { uid: pod.to_string().into(), ..pod } } else { pod }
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

/// An engine that holds everything in the snapshot but the pod itself.
fn load(
    snapshot: Snapshot,
    subject: &Pod,
    (policies, history): (BTreeMap<Text, Policy>, History),
    at: Timestamp,
    notes: &mut Vec<String>,
) -> Engine {
    let mut engine = Engine::new(&subject.constraints.scheduler);
    engine.apply(at, Change::History(history));
    for (name, policy) in policies {
        engine.apply(at, Change::Policy(name, Some(policy)));
    }
    for node in snapshot.nodes.into_iter().map(convert::node) {
        notes.extend(
            node.warnings.iter().map(|warning| format!("node {}: {warning}", node.value.name)),
        );
        engine.apply(at, Change::Node(node.value));
    }
    snapshot.facts.into_iter().for_each(|news| engine.apply(at, Change::Fact(news)));
    // Of two copies of a pod, the later counts.
    let mut seen = HashSet::from([(subject.namespace.clone(), subject.name.clone())]);
    for pod in snapshot.pods.into_iter().rev() {
        let is_latest = seen.insert((pod.metadata.namespace.clone(), pod.metadata.name.clone()));
        let is_theirs = !pod.is_bound() && pod.spec.scheduler_name != subject.constraints.scheduler;
        // How long we would still yield to another scheduler's pod is not in a snapshot.
        if is_latest && !is_theirs && !pod.is_finished() {
            engine.apply(at, Change::Pod(identified(convert::pod(pod).value)));
        }
    }
    engine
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
    let spans =
        |tariff: &Tariff| tariff.spans(rate.clock.zone_or_utc(), at, SignedDuration::from_secs(1));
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
            tariff_factor: rate.clock.tariff.as_ref().map(|tariff| spans(tariff)[0].factor),
        },
        time_zone: zone.and_then(TimeZone::iana_name).map(String::from),
        local_time: zone.map(|zone| zone.to_datetime(at).strftime("%a %H:%M").to_string()),
        available_until: cluster.end_of(&host.node),
    }
}
