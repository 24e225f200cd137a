//! Pod affinity terms, spread constraints, and the objects that they and preemption consult.

use super::selector;
use crate::k8s::wire::{self, Meta, Word};
use crate::model::{Budget, LabelSelector, Labels, Namespace, PodTerm, Requirement, Spread, Text};

pub fn term(term: wire::PodAffinityTerm, own_namespace: &Text) -> PodTerm {
    let mut namespaces = term.namespaces;
    if namespaces.is_empty() && term.namespace_selector.is_none() {
        namespaces.push(own_namespace.clone());
    }
    PodTerm {
        selector: term.label_selector.and_then(selector::label_selector),
        namespaces: namespaces.into(),
        namespace_selector: term.namespace_selector.and_then(selector::label_selector),
        topology_key: term.topology_key,
    }
}

pub fn spread(rule: wire::SpreadConstraint, pod: &Meta) -> Spread {
    // The API server merges these at creation, and upstream again from the current labels.
    let own_labels = pod.labels.0.iter().filter(|(key, _)| rule.match_label_keys.contains(key));
    let own_labels = own_labels.map(|(key, value)| Requirement::equals(key.clone(), value.clone()));
    let selector = rule.label_selector.and_then(selector::label_selector);
    Spread {
        term: PodTerm {
            selector: selector
                .map(|it| LabelSelector(it.0.into_iter().chain(own_labels).collect())),
            namespaces: [pod.namespace.clone()].into(),
            namespace_selector: None,
            topology_key: rule.topology_key,
        },
        max_skew: rule.max_skew.clamp(1, 1 << 30),
        min_domains: rule.min_domains,
        is_hard: rule.when_unsatisfiable != "ScheduleAnyway",
        honours_affinity: rule.node_affinity_policy != "Ignore",
        honours_taints: rule.node_taints_policy == "Honor",
    }
}

pub fn namespace(wire::Namespace { metadata }: wire::Namespace) -> Option<Namespace> {
    let others = metadata.labels.0.into_iter().filter(|(key, _)| key != Labels::NAMESPACE_NAME);
    let name = (Labels::NAMESPACE_NAME.into(), Word::from(metadata.name));
    Some(Namespace(others.chain([name]).collect()))
}

pub fn budget(wire::Budget { metadata, spec, status }: wire::Budget) -> Option<Budget> {
    Some(Budget {
        namespace: metadata.namespace,
        selector: selector::label_selector(spec.selector?)?,
        disruptions_allowed: status.disruptions_allowed,
        disrupted: status.disrupted_pods.0.into_iter().map(|(name, _)| name).collect(),
    })
}
