//! A pod's gang, and PodGroups.

use anyhow::{Result, anyhow, ensure};
use compact_str::format_compact;

use super::{annotations, requests};
use crate::k8s::wire::{Meta, Pod, custom};
use crate::model::{Gang, PodGroup, Text};

const POD_GROUP_LABEL: &str = "scheduling.x-k8s.io/pod-group";

pub fn gang(meta: &Meta, warnings: &mut Vec<String>) -> Option<Gang> {
    let notes = &meta.annotations;
    let name = annotations::read("lsmos.io/group", &notes.group, word, warnings);
    let size = annotations::read("lsmos.io/group-size", &notes.group_size, size, warnings);
    let topology = notes.group_topology.as_ref().map(|it| Text::from(it.0.trim()));
    let labelled = meta.label(POD_GROUP_LABEL).filter(|name| !name.is_empty());
    let pod_group = labelled.filter(|_| name.is_none() || size.is_none());
    let Some(name) = pod_group.or(name.as_ref()) else {
        if size.is_some() || topology.is_some() {
            warnings.push("the pod is in no gang, as it has no lsmos.io/group".into());
        }
        return None;
    };
    Some(Gang {
        key: format_compact!("{}/{name}", meta.namespace),
        size,
        topology: topology.filter(|key| !key.is_empty()),
        has_pod_group: pod_group.is_some(),
    })
}

/// The UID of its controller, if the pod is a gang member that has succeeded.
pub fn achiever(pod: &Pod) -> Option<Text> {
    let controller = pod.metadata.controller().filter(|_| pod.status.phase == "Succeeded")?;
    gang(&pod.metadata, &mut Vec::new()).map(|_| controller.uid.clone())
}

fn word(text: &str) -> Result<Text> {
    ensure!((1..=253).contains(&text.len()), "expected a name of 1 to 253 characters");
    Ok(text.into())
}

fn size(text: &str) -> Result<u32> {
    let size = text.parse().ok().filter(|size| (1..=Gang::LARGEST).contains(size));
    size.ok_or_else(|| anyhow!("{text:?} is not a number of pods from 1 to {}", Gang::LARGEST))
}

pub fn pod_group(custom::PodGroup { spec, .. }: custom::PodGroup) -> Option<PodGroup> {
    Some(PodGroup {
        size: spec.min_member.max(1) as u32,
        min_resources: requests::rounded(&spec.min_resources.0),
        timeout: u32::try_from(spec.schedule_timeout_seconds).ok().filter(|&seconds| seconds > 0),
    })
}
