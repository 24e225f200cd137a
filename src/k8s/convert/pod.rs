//! A Pod into the model.

use std::cmp::Ordering;
use std::mem::take;
use std::sync::Arc;

use super::{
    Converted, annotations, gang, non_empty, peers, requests, selector, storage, timing,
    unsupported,
};
use crate::k8s::wire::{self, Meta, PodSpec};
use crate::model::{
    Constraints, Effect, Footprint, HostPort, LabelSelector, Lifetime, Owner, OwnerKind, Pod, Text,
    Toleration,
};

pub fn pod(mut pod: wire::Pod) -> Converted<Pod> {
    let constraints = if pod.is_bound() { Constraints::default() } else { constraints(&mut pod) };
    finish(pod, constraints)
}

/// For a bound pod that may have to be placed again.
pub fn with_its_constraints(mut pod: wire::Pod) -> Pod {
    let constraints = constraints(&mut pod);
    finish(pod, constraints).value
}

fn finish(mut pod: wire::Pod, constraints: Constraints) -> Converted<Pod> {
    let mut warnings = Vec::new();
    let (timing, started) = (timing::timing(&pod, &mut warnings), pod.started());
    let lifetime = timing.as_ref().map_or(Lifetime::Service, |_| Lifetime::Job);
    let footprint = footprint(&mut pod, lifetime, &mut warnings);

    let disruption =
        pod.condition("DisruptionTarget").filter(|condition| condition.status == "True");
    let preempted = disruption.is_some_and(|condition| condition.reason == "PreemptionByScheduler");

    let bound = pod.is_bound();
    let wire::Pod { metadata, spec, status, .. } = pod;
    let value = Pod {
        uid: metadata.uid.as_str().into(),
        namespace: metadata.namespace,
        name: metadata.name,
        labels: metadata.labels.0.into_iter().collect(),
        footprint: Arc::new(footprint),
        constraints: Arc::new(constraints),
        timing: timing.map(Arc::new),
        node: non_empty(spec.node_name),
        // Binding leaves the nomination in place, but it no longer means anything.
        nominated_node: non_empty(status.nominated_node_name).filter(|_| !bound).map(Box::new),
        started,
        terminating: metadata.deletion_timestamp.is_some(),
        preempted,
    };
    Converted { value, warnings }
}

fn footprint(pod: &mut wire::Pod, lifetime: Lifetime, warnings: &mut Vec<String>) -> Footprint {
    let (mut requests, ranked) = (requests::effective(pod), requests::ranked(pod));
    let has_claimed_room = !pod.status.node_allocatable_resource_claim_statuses.is_empty();
    if pod.unreadable.is_some() || has_claimed_room {
        // We cannot tell how much room it takes, so nothing more may join it.
        requests.pods = i64::MAX;
    }
    let notes = &pod.metadata.annotations;
    let repelled = pod.spec.affinity.as_mut().map(|a| take(&mut a.pod_anti_affinity.required));
    let repelled = repelled.into_iter().flatten();
    Footprint {
        requests,
        ranked_cpu: ranked.cpu,
        ranked_memory: ranked.memory,
        host_ports: host_ports(&pod.spec),
        anti_affinity: repelled.map(|term| peers::term(term, &pod.metadata.namespace)).collect(),
        mounts: pod
            .spec
            .volumes
            .iter()
            .filter_map(|volume| storage::mount(&pod.metadata, volume))
            .collect(),
        priority: pod.spec.priority,
        lifetime,
        owner: owner(&pod.metadata),
        do_not_evict: annotations::is_set_to(&notes.safe_to_evict, "false")
            || annotations::is_set_to(&notes.do_not_disrupt, "true")
            || annotations::is_set_to(&notes.do_not_evict, "true"),
        gang: gang::gang(&pod.metadata, warnings).map(Box::new),
    }
}

fn host_ports(spec: &PodSpec) -> Box<[HostPort]> {
    let sidecars = spec.init_containers.iter().filter(|container| container.is_sidecar());
    let ports = sidecars.chain(&spec.containers).flat_map(|container| &container.ports);
    ports
        .filter(|port| port.host_port != 0)
        .map(|port| HostPort {
            port: port.host_port,
            protocol: port.protocol,
            // Upstream does not take `::` for a wildcard.
            address: non_empty(port.host_ip.clone()).filter(|address| address != "0.0.0.0"),
        })
        .collect()
}

fn owner(meta: &Meta) -> Option<Owner> {
    if meta.annotations.mirror.is_some() {
        return Some(Owner { kind: OwnerKind::Node, uid: Text::default() });
    }
    let controller = meta.controller()?;
    let kind = match controller.kind.as_str() {
        "ReplicaSet" | "ReplicationController" => OwnerKind::ReplicaSet,
        "StatefulSet" => OwnerKind::StatefulSet,
        "DaemonSet" | "Node" => OwnerKind::Node,
        _ => OwnerKind::Other,
    };
    // A hand-written reference may have only a name.
    let uid = non_empty(controller.uid.clone()).unwrap_or_else(|| controller.name.clone());
    Some(Owner { kind, uid })
}

fn constraints(pod: &mut wire::Pod) -> Constraints {
    let unsupported = unsupported::rule_of(pod);
    let spec = &mut pod.spec;
    let affinity = spec.affinity.as_mut().map(|a| take(&mut a.node_affinity)).unwrap_or_default();
    let required = affinity.required.map(|required| required.node_selector_terms.into_iter());
    let preferred = affinity.preferred.into_iter();
    let (near, apart) = spec
        .affinity
        .as_mut()
        .map(|a| (take(&mut a.pod_affinity), take(&mut a.pod_anti_affinity.preferred)))
        .unwrap_or_default();
    let term = |term| peers::term(term, &pod.metadata.namespace);
    let peers =
        near.preferred.into_iter().map(|it| (1, it)).chain(apart.into_iter().map(|it| (-1, it)));
    let spreads = take(&mut spec.topology_spread_constraints).into_iter();
    Constraints {
        scheduler: spec.scheduler_name.clone(),
        policy: pod.metadata.annotations.policy.as_ref().and_then(|p| non_empty(p.0.trim().into())),
        gated: !spec.scheduling_gates.is_empty(),
        tolerations: take(&mut spec.tolerations).into_iter().filter_map(toleration).collect(),
        node_selector: LabelSelector(selector::equalities(take(&mut spec.node_selector)).collect()),
        required_terms: required.map(|terms| terms.map(selector::node_term).collect()),
        preferred_terms: preferred
            .map(|term| (term.weight.into(), selector::node_term(term.preference)))
            .collect(),
        affinity: near.required.into_iter().map(term).collect(),
        preferred_peers: peers
            .map(|(sign, it)| (sign * i32::from(it.weight), term(it.pod_affinity_term)))
            .collect(),
        spreads: spreads.map(|rule| peers::spread(rule, &pod.metadata)).collect(),
        never_preempts: spec.preemption_policy == "Never",
        unsupported,
    }
}

/// `None` for an operator or effect that we do not know, which then tolerates nothing.
fn toleration(toleration: wire::Toleration) -> Option<Toleration> {
    let value = match toleration.operator.as_str() {
        "" | "Equal" => Some((Ordering::Equal, toleration.value.0)),
        "Gt" => Some((Ordering::Greater, toleration.value.0)),
        "Lt" => Some((Ordering::Less, toleration.value.0)),
        "Exists" => None,
        _ => return None,
    };
    let effect = match toleration.effect.as_str() {
        "" => None,
        "NoSchedule" => Some(Effect::NoSchedule),
        "PreferNoSchedule" => Some(Effect::PreferNoSchedule),
        "NoExecute" => Some(Effect::NoExecute),
        _ => return None,
    };
    Some(Toleration { key: non_empty(toleration.key), value, effect })
}
