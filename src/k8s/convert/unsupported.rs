//! The hard rules that lsmos does not check, up to those of Kubernetes 1.37.

use crate::k8s::wire::{Container, Pod};
use crate::model::Unsupported;

pub fn rule_of(pod: &Pod) -> Option<Unsupported> {
    if let Some(why) = &pod.unreadable {
        return Some(Unsupported::Unreadable(why.into()));
    }
    let spec = &pod.spec;
    let any = |test: fn(&Container) -> bool| {
        spec.containers.iter().chain(&spec.init_containers).any(test)
    };
    let rules = [
        (!spec.resource_claims.is_empty(), "device claims (spec.resourceClaims)"),
        (spec.scheduling_group.is_some(), "Kubernetes's own pod groups (spec.schedulingGroup)"),
        // The rest need a node that declares the feature.
        (
            any(|it| it.restart_policy_rules.iter().any(|it| it.action == "RestartAllContainers")),
            "the restart action RestartAllContainers",
        ),
        (
            any(|it| it.volume_mounts.iter().any(|mount| !mount.bind_mount_options.is_empty())),
            "bindMountOptions",
        ),
        (spec.host_network && spec.host_users == Some(false), "hostNetwork with hostUsers: false"),
    ];
    rules.into_iter().find_map(|(is_used, name)| is_used.then_some(Unsupported::Feature(name)))
}
