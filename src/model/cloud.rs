//! The labels and resource names by which clouds describe a node.

use super::Labels;

/// The current label first, then the one that older clusters use.
pub const REGION_KEYS: [&str; 2] =
    ["topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"];
pub const ZONE_KEYS: [&str; 2] =
    ["topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"];
pub const HOST_KEY: &str = "kubernetes.io/hostname";
pub const INSTANCE_TYPE_KEYS: [&str; 2] =
    ["node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"];

/// Values match in any letter case.
const SPOT_LABELS: [(&str, &str); 9] = [
    ("eks.amazonaws.com/capacityType", "spot"),
    ("karpenter.sh/capacity-type", "spot"),
    ("node.kubernetes.io/lifecycle", "spot"),
    ("cloud.google.com/gke-spot", "true"),
    ("cloud.google.com/gke-preemptible", "true"),
    ("cloud.google.com/gke-provisioning", "spot"),
    ("cloud.google.com/gke-provisioning", "preemptible"),
    ("kubernetes.azure.com/scalesetpriority", "spot"),
    ("kubernetes.azure.com/priority", "spot"),
];

pub fn region(labels: &Labels) -> Option<&str> {
    REGION_KEYS.iter().find_map(|key| labels.get(key))
}

pub fn zone(labels: &Labels) -> Option<&str> {
    ZONE_KEYS.iter().find_map(|key| labels.get(key))
}

pub fn instance_type(labels: &Labels) -> Option<&str> {
    INSTANCE_TYPE_KEYS.iter().find_map(|key| labels.get(key))
}

/// Whether the labels name a cloud instance type and a region.
pub fn is_rented(labels: &Labels) -> bool {
    // These distributions put their own name in the label, on any hardware.
    let self_hosted = |kind: &str| matches!(kind, "k3s" | "rke2") || kind.starts_with("vsphere-vm");
    region(labels).is_some() && instance_type(labels).is_some_and(|kind| !self_hosted(kind))
}

/// Whether Karpenter has put the node on a capacity reservation, which is paid for in any case.
pub fn is_reserved(labels: &Labels) -> bool {
    labels.get("karpenter.sh/capacity-type") == Some("reserved")
}

pub fn is_spot(labels: &Labels) -> bool {
    labels.iter().any(|label| marks_spot(&label.key, Some(&label.value)))
}

/// Whether a label with this key and value, or with some value if none is given, marks spot.
pub fn marks_spot(key: &str, value: Option<&str>) -> bool {
    SPOT_LABELS.iter().any(|&(spot_key, spot_value)| {
        key == spot_key && value.is_none_or(|value| value.eq_ignore_ascii_case(spot_value))
    })
}

/// Whether an extended resource is a GPU, TPU or the like, rather than a network device or a quota.
pub fn is_accelerator(resource: &str) -> bool {
    const WORDS: [&str; 16] = [
        "gpu",
        "vgpu",
        "gpus",
        "mig",
        "tpu",
        "npu",
        "xpu",
        "vpu",
        "dcu",
        "mlu",
        "fpga",
        "neuron",
        "neuroncore",
        "neurondevice",
        "gaudi",
        "accelerator",
    ];
    let is_known = |word: &str| {
        WORDS.iter().any(|known| word.eq_ignore_ascii_case(known))
            || word.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("ascend"))
    };
    resource.contains('/') && resource.split(['.', '/', '-', '_']).any(is_known)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accelerators_are_told_from_other_extended_resources() {
        for name in [
            "nvidia.com/gpu",
            "nvidia.com/mig-1g.5gb",
            "gpu.intel.com/i915",
            "google.com/tpu",
            "aws.amazon.com/neuroncore",
            "habana.ai/gaudi",
            "huawei.com/Ascend910",
            "alibabacloud.com/gpu-milli",
        ] {
            assert!(is_accelerator(name), "{name}");
        }
        for name in [
            "vpc.amazonaws.com/pod-eni",
            "attachable-volumes-aws-ebs",
            "devices.kubevirt.io/kvm",
            "hugepages-2Mi",
            "example.com/input-slots",
        ] {
            assert!(!is_accelerator(name), "{name}");
        }
    }
}
