//! Storage objects, and a pod's volumes, into the model.

use compact_str::format_compact;

use super::migration::{self, MIGRATIONS};
use super::{non_empty, selector};
use crate::k8s::wire::storage::{self as wire, DiskSource, PodVolume, StorageSpec};
use crate::k8s::wire::{Meta, NodeSelectorTerm, Quantities};
use crate::model::{
    Attachment, Capacity, Claim, CsiDriver, CsiNode, Disk, DiskLock, LabelSelector, Labels, Mount,
    NodeTerm, Requirement, StorageClass, Test, Text, Traits, Volume,
};

/// `None` for a volume that every node can have.
pub fn mount(pod: &Meta, volume: &PodVolume) -> Option<Mount> {
    let Meta { namespace, name, .. } = pod;
    if let Some(source) = &volume.persistent_volume_claim {
        return Some(Mount::Claim {
            key: format_compact!("{namespace}/{}", source.claim_name),
            ephemeral: false,
        });
    }
    if volume.ephemeral.is_some() {
        return Some(Mount::Claim {
            key: format_compact!("{namespace}/{name}-{}", volume.name),
            ephemeral: true,
        });
    }
    let (disk, lock) = (in_tree_disk(volume), lock(volume));
    (disk.is_some() || lock.is_some()).then_some(Mount::Inline { disk, lock })
}

fn in_tree_disk(volume: &PodVolume) -> Option<Disk> {
    let PodVolume {
        aws_elastic_block_store: ebs,
        azure_disk,
        cinder,
        gce_persistent_disk: gce,
        portworx_volume,
        ..
    } = volume;
    let mut sources = [ebs, azure_disk, cinder, gce, portworx_volume].into_iter().zip(MIGRATIONS);
    sources.find_map(|(source, migration)| {
        Some(Disk {
            driver: migration.driver.into(),
            handle: source.as_ref()?.id.clone(),
            is_in_tree: true,
        })
    })
}

fn lock(volume: &PodVolume) -> Option<DiskLock> {
    let kinds = [
        ("ebs", &volume.aws_elastic_block_store),
        ("gce", &volume.gce_persistent_disk),
        ("iscsi", &volume.iscsi),
        ("rbd", &volume.rbd),
    ];
    kinds.into_iter().find_map(|(kind, source)| {
        let DiskSource { id, read_only, pool, monitors, .. } = source.as_deref()?;
        Some(DiskLock {
            id: format_compact!("{kind}/{}/{id}", pool.as_deref().unwrap_or(kind)),
            monitors: (kind == "rbd").then(|| monitors[..].into()),
            // Not even readers can share an EBS volume.
            shared: *read_only && kind != "ebs",
        })
    })
}

fn traits(meta: &Meta, spec: &StorageSpec, size: &Quantities) -> Traits {
    Traits {
        class: meta
            .annotations
            .storage_class
            .as_ref()
            .map_or(&spec.storage_class_name, |class| &class.0)
            .clone(),
        attributes_class: spec.volume_attributes_class_name.clone(),
        is_block: spec.volume_mode == "Block",
        access_modes: spec.access_modes[..].into(),
        bytes: size
            .0
            .iter()
            .find(|(name, _)| name == "storage")
            .map_or(0, |(_, size)| size.units()),
    }
}

pub fn claim(wire::Claim { metadata, spec, status }: wire::Claim) -> Option<Claim> {
    let controller = metadata.controller();
    Some(Claim {
        traits: traits(&metadata, &spec, &spec.resources.requests),
        selector: selector::label_selector(spec.selector),
        is_bound: !spec.volume_name.is_empty() && metadata.annotations.bind_completed.is_some(),
        volume: non_empty(spec.volume_name),
        is_lost: status.phase == "Lost",
        terminating: metadata.deletion_timestamp.is_some(),
        owner_uid: controller.map(|owner| owner.uid.clone()),
        selected_node: metadata.annotations.selected_node.map(Text::from),
        uid: metadata.uid,
    })
}

pub fn volume(wire::Volume { metadata, spec, status }: wire::Volume) -> Option<Volume> {
    let csi = spec.csi.map(|csi| Disk { driver: csi.driver, handle: csi.id, is_in_tree: false });
    let disk = csi.or_else(|| in_tree_disk(&spec.in_tree));
    let traits = traits(&metadata, &spec.shared, &spec.capacity);
    let labels: Labels = metadata.labels.0.into_iter().collect();
    let terms = spec.node_affinity.required.map(|required| required.node_selector_terms);
    let translate = |disk: &Disk| {
        let migration = MIGRATIONS.iter().find(|it| disk.is_in_tree && it.driver == disk.driver)?;
        let terms =
            migration::translate(terms.clone().unwrap_or_default(), &labels, migration.zone_key?);
        (!terms.is_empty()).then(|| (migration.plugin, by_labels(terms)))
    };
    Some(Volume {
        is_host_path: spec.in_tree.host_path.is_some(),
        traits,
        translated: disk.as_ref().and_then(translate),
        node_terms: terms.map(by_labels),
        claim: spec.claim_ref.map(|claim| (claim.key(), claim.uid)),
        is_available: status.phase == "Available",
        terminating: metadata.deletion_timestamp.is_some(),
        disk,
        labels,
    })
}

/// Upstream matches a volume's terms against a node's labels alone.
fn by_labels(terms: Vec<NodeSelectorTerm>) -> Box<[NodeTerm]> {
    let labels = terms.into_iter().map(|term| selector::node_term(term).labels);
    labels.map(|labels| NodeTerm { labels, ..NodeTerm::default() }).collect()
}

pub fn class(class: wire::StorageClass) -> Option<StorageClass> {
    let term = |term: wire::TopologyTerm| {
        let requirements = term.match_label_expressions.into_iter().map(|it| Requirement {
            key: it.key,
            test: Test::In(it.values.into_iter().map(Text::from).collect()),
        });
        let labels = LabelSelector(requirements.collect());
        (!labels.0.is_empty()).then(|| NodeTerm { labels, ..NodeTerm::default() })
    };
    let migrated = MIGRATIONS.iter().find(|it| it.plugin == class.provisioner);
    let topologies = Some(class.allowed_topologies).filter(|terms| !terms.is_empty());
    Some(StorageClass {
        waits_for_consumer: class.volume_binding_mode == "WaitForFirstConsumer",
        topologies: topologies.map(|terms| terms.into_iter().filter_map(term).collect()),
        driver: migrated.map_or(class.provisioner.clone(), |it| it.driver.into()),
        provisioner: class.provisioner,
    })
}

pub fn csi_node(node: wire::CsiNode) -> Option<CsiNode> {
    let drivers = node.spec.drivers.into_iter().flatten();
    let limits: Box<[_]> =
        drivers.map(|it| (it.name, it.allocatable.count.unwrap_or(usize::MAX))).collect();
    let listed = node.metadata.annotations.migrated_plugins.unwrap_or_default().0;
    let plugins = MIGRATIONS.iter().filter(|it| it.zone_key.is_some()).map(|it| it.plugin);
    let migrated: Box<[_]> =
        plugins.filter(|plugin| listed.split(',').any(|it| it == *plugin)).collect();
    (!limits.is_empty() || !migrated.is_empty()).then_some(CsiNode { limits, migrated })
}

pub fn csi_driver(driver: wire::CsiDriver) -> Option<CsiDriver> {
    Some(CsiDriver {
        reports_capacity: driver.spec.storage_capacity,
        is_required: driver.spec.prevent_pod_scheduling_if_missing,
    })
}

pub fn capacity(capacity: wire::Capacity) -> Option<Capacity> {
    Some(Capacity {
        class: capacity.storage_class_name,
        nodes: selector::label_selector(capacity.node_topology?)?,
        largest_volume: capacity.maximum_volume_size.or(capacity.capacity)?.units(),
    })
}

pub fn attachment(wire::Attachment { spec, .. }: wire::Attachment) -> Option<Attachment> {
    Some(Attachment {
        node: spec.node_name,
        driver: spec.attacher,
        volume: spec.source.persistent_volume_name?,
    })
}
