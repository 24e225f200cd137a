//! Random storage objects, and the volumes of pods that use them.

use serde_json::{Value, json};

use super::dice::{Dice, NODES, ZONE};
use crate::objects::{With, object};

const OLD_ZONE: &str = "failure-domain.beta.kubernetes.io/zone";
const STORAGE: &str = "storage.k8s.io/v1";
const DRIVERS: [&str; 2] = ["disk.example.com", "ebs.csi.aws.com"];
const CLAIMS: usize = 16;
const FREE_VOLUMES: usize = 10;

impl Dice {
    pub fn storage(&mut self) -> Vec<Value> {
        let mut objects = Vec::new();
        for (name, provisioner) in [
            ("local", "kubernetes.io/no-provisioner"),
            ("dynamic", DRIVERS[0]),
            ("old", "kubernetes.io/aws-ebs"),
        ] {
            let zones = |dice: &mut Self| json!([{"matchLabelExpressions": [{"key": ZONE, "values": ["a", dice.pick(&["b", "c"])]}]}]);
            let mode = if self.one_in(12) { "Immediate" } else { "WaitForFirstConsumer" };
            let class = json!({"provisioner": provisioner, "volumeBindingMode": mode, "allowedTopologies": self.maybe(2, zones)});
            objects.push(object(STORAGE, "StorageClass", name, class));
        }
        objects.push(object(
            STORAGE,
            "CSIDriver",
            DRIVERS[0],
            json!({"spec": {"storageCapacity": !self.one_in(3)}}),
        ));
        for nth in 0..4 {
            let capacity = json!({
                "storageClassName": "dynamic",
                "nodeTopology": if self.one_in(8) { Value::Null } else { json!({"matchLabels": {ZONE: self.zone()}}) },
                "capacity": self.size(),
                "maximumVolumeSize": self.maybe(3, |dice| json!(dice.size())),
            });
            objects.push(object(
                STORAGE,
                "CSIStorageCapacity",
                &format!("default/k{nth}"),
                capacity,
            ));
        }
        for node in (0..NODES).map(|nth| format!("n{nth}")) {
            let drivers = DRIVERS.map(|name| json!({"name": name, "nodeID": node, "allocatable": self.maybe(2, |dice| json!({"count": dice.0.u32(..3)}))}));
            let migrated = self.pick(&[
                "",
                "kubernetes.io/aws-ebs,kubernetes.io/cinder",
                "kubernetes.io/aws-ebs",
            ]);
            let csi = object(STORAGE, "CSINode", &node, json!({"spec": {"drivers": drivers}}));
            objects.push(csi.annotated("storage.alpha.kubernetes.io/migrated-plugins", migrated));
        }
        (0..CLAIMS).for_each(|nth| objects.extend(self.claim(&format!("c{nth}"))));
        for nth in 0..FREE_VOLUMES {
            // Sizes differ, since upstream breaks a tie at random.
            let size = format!("{}Mi", 1000 * self.0.usize(1..5) + nth);
            // So does it between two volumes meant for one claim.
            let meant_for =
                self.maybe(8, |_| json!({"namespace": "default", "name": format!("c{nth}")}));
            let spec = json!({"capacity": {"storage": size}, "storageClassName": self.pick(&["local", "local", "dynamic"]), "claimRef": meant_for});
            let phase = if self.one_in(8) { "Released" } else { "Available" };
            objects.push(
                self.volume(&format!("free{nth}"))
                    .with(json!({"spec": spec, "status": {"phase": phase}})),
            );
        }
        for nth in 0..3 {
            let source = json!({"persistentVolumeName": format!("of-c{}", self.0.usize(..CLAIMS))});
            let spec =
                json!({"attacher": DRIVERS[0], "nodeName": self.node_name(), "source": source});
            objects.push(object(
                STORAGE,
                "VolumeAttachment",
                &format!("a{nth}"),
                json!({"spec": spec}),
            ));
        }
        objects
    }

    fn size(&mut self) -> &'static str {
        self.pick(&["500Mi", "1Gi", "2Gi", "3Gi"])
    }

    fn access_and_mode(&mut self) -> Value {
        let modes = self.pick(&[
            &["ReadWriteOnce"][..],
            &["ReadWriteOnce"],
            &["ReadWriteOnce"],
            &["ReadWriteOnce", "ReadOnlyMany"],
            &["ReadWriteOncePod"],
        ]);
        json!({"accessModes": modes, "volumeMode": self.maybe(10, |_| json!("Block"))})
    }

    fn volume(&mut self, name: &str) -> Value {
        let source = match self.one_in(3) {
            true => json!({"awsElasticBlockStore": {"volumeID": format!("vol-{name}")}}),
            false => json!({"csi": {"driver": DRIVERS[0], "volumeHandle": name}}),
        };
        let mut labels = self.labels(&[("speed", "fast")]);
        if self.one_in(3) {
            labels[self.pick(&[ZONE, OLD_ZONE])] = json!(self.pick(&["a", "b__c", "a__b"]));
        }
        let old = json!([{"key": OLD_ZONE, "operator": "In", "values": [self.zone()]}]);
        let affinity = self.maybe(2, |dice| match dice.one_in(5) {
            true => json!({"required": {"nodeSelectorTerms": [{"matchExpressions": old}]}}),
            false => json!({"required": dice.node_terms()}),
        });
        let spec = json!({"capacity": {"storage": "9Gi"}, "nodeAffinity": affinity})
            .with(source)
            .with(self.access_and_mode());
        object(
            "v1",
            "PersistentVolume",
            name,
            json!({"metadata": {"labels": labels}, "spec": spec}),
        )
    }

    /// A claim, and the volume that it is bound to if it has one.
    fn claim(&mut self, name: &str) -> Vec<Value> {
        let spec = json!({
            "storageClassName": self.pick(&["local", "local", "dynamic", "dynamic", "old"]),
            "resources": {"requests": {"storage": self.size()}},
            "selector": self.maybe(6, |_| json!({"matchLabels": {"speed": "fast"}})),
        });
        let claim = object(
            "v1",
            "PersistentVolumeClaim",
            &format!("default/{name}"),
            json!({"spec": spec.with(self.access_and_mode())}),
        );
        let volume = format!("of-{name}");
        let bound = claim
            .clone()
            .with_spec(json!({"volumeName": volume}))
            .annotated("pv.kubernetes.io/bind-completed", "yes");
        match self.0.u32(..40) {
            0 => vec![],
            1 => vec![bound],
            2 => vec![bound.with(json!({"status": {"phase": "Lost"}}))],
            3..6 => vec![claim.annotated("volume.kubernetes.io/selected-node", &self.node_name())],
            6..22 => vec![claim],
            _ => vec![bound, self.volume(&volume)],
        }
    }

    /// Gives the pod volumes, and returns the objects that an ephemeral one needs.
    pub fn mount(&mut self, pod: &mut Value) -> Vec<Value> {
        let (mut objects, name) =
            (Vec::new(), pod["metadata"]["name"].as_str().unwrap_or_default().to_owned());
        let first = self.0.usize(..CLAIMS);
        let mut nth = 0;
        pod["metadata"]["namespace"] = json!("default");
        pod["spec"]["volumes"] = self.one_or_two(|dice| {
            nth += 1;
            let shared = dice.one_in(2);
            let source = match dice.0.u32(..14) {
                0 => json!({"gcePersistentDisk": {"pdName": "disk", "readOnly": shared}}),
                1 => json!({"awsElasticBlockStore": {"volumeID": "vol-1", "readOnly": shared}}),
                2 => json!({"rbd": {"image": "disk", "monitors": [dice.pick(&["m1", "m2"])], "readOnly": shared}}),
                3 => {
                    objects.extend(dice.claim(&format!("{name}-v{nth}")).into_iter().map(|it| match it["kind"] == "PersistentVolumeClaim" {
                        true => it.owned_by("Pod", if name.starts_with("probe") && dice.one_in(8) { "another" } else { &name }),
                        false => it,
                    }));
                    let template = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
                    json!({"ephemeral": {"volumeClaimTemplate": {"spec": template}}})
                }
                _ => json!({"persistentVolumeClaim": {"claimName": format!("c{}", (first + nth) % CLAIMS)}}),
            };
            source.with(json!({"name": format!("v{nth}")}))
        });
        objects
    }
}
