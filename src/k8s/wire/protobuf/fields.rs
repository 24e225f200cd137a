//! Where the fields that we read lie in a protobuf Pod and Node, under their JSON names.
//!
//! The numbers are those of `generated.proto` in k8s.io/api and k8s.io/apimachinery, which never
//! change.

use super::Shape::{self, Bool, Inline, Int, List, Map, Message, Quantity, Text, Time};

pub const POD: Shape =
    Message(&[(1, "metadata", META), (2, "spec", POD_SPEC), (3, "status", POD_STATUS)]);

pub const NODE: Shape = Message(&[
    (1, "metadata", META),
    (2, "spec", NODE_SPEC),
    (3, "status", Message(&[(2, "allocatable", Map(&Quantity))])),
]);

const NODE_SPEC: Shape =
    Message(&[(3, "providerID", Text), (4, "unschedulable", Bool), (5, "taints", List(&TAINT))]);

const TAINT: Shape = Message(&[(1, "key", Text), (2, "value", Text), (3, "effect", Text)]);

const META: Shape = Message(&[
    (1, "name", Text),
    (3, "namespace", Text),
    (5, "uid", Text),
    (6, "resourceVersion", Text),
    (7, "generation", Int),
    (8, "creationTimestamp", Time),
    (9, "deletionTimestamp", Time),
    (11, "labels", Map(&Text)),
    (12, "annotations", Map(&Text)),
    (13, "ownerReferences", List(&OWNER)),
]);

const OWNER: Shape =
    Message(&[(1, "kind", Text), (3, "name", Text), (4, "uid", Text), (6, "controller", Bool)]);

const POD_SPEC: Shape = Message(&[
    (1, "volumes", List(&VOLUME)),
    (2, "containers", List(&CONTAINER)),
    (3, "restartPolicy", Text),
    (5, "activeDeadlineSeconds", Int),
    (7, "nodeSelector", Map(&Text)),
    (10, "nodeName", Text),
    (11, "hostNetwork", Bool),
    (18, "affinity", AFFINITY),
    (19, "schedulerName", Text),
    (20, "initContainers", List(&CONTAINER)),
    (22, "tolerations", List(&TOLERATION)),
    (25, "priority", Int),
    (31, "preemptionPolicy", Text),
    (32, "overhead", Map(&Quantity)),
    (33, "topologySpreadConstraints", List(&SPREAD)),
    (37, "hostUsers", Bool),
    (38, "schedulingGates", List(&UNREAD)),
    (39, "resourceClaims", List(&UNREAD)),
    (40, "resources", REQUIREMENTS),
    (42, "workloadRef", UNREAD),
    (43, "schedulingGroup", UNREAD),
]);

/// Only its presence matters.
const UNREAD: Shape = Message(&[]);

const CONTAINER: Shape = Message(&[
    (1, "name", Text),
    (6, "ports", List(&PORT)),
    (8, "resources", REQUIREMENTS),
    (9, "volumeMounts", List(&Message(&[(8, "bindMountOptions", List(&Text))]))),
    (24, "restartPolicy", Text),
    (25, "restartPolicyRules", List(&Message(&[(1, "action", Text)]))),
]);

const PORT: Shape = Message(&[(2, "hostPort", Int), (4, "protocol", Text), (5, "hostIP", Text)]);

const REQUIREMENTS: Shape = Message(&[(2, "requests", Map(&Quantity))]);

const TOLERATION: Shape =
    Message(&[(1, "key", Text), (2, "operator", Text), (3, "value", Text), (4, "effect", Text)]);

const VOLUME: Shape = Message(&[
    (1, "name", Text),
    (
        2,
        "volumeSource",
        Inline(&[
            (1, "hostPath", UNREAD),
            (2, "emptyDir", Message(&[(1, "medium", Text)])),
            (3, "gcePersistentDisk", Message(&[(1, "pdName", Text), (4, "readOnly", Bool)])),
            (4, "awsElasticBlockStore", Message(&[(1, "volumeID", Text), (4, "readOnly", Bool)])),
            (8, "iscsi", Message(&[(2, "iqn", Text), (6, "readOnly", Bool)])),
            (10, "persistentVolumeClaim", Message(&[(1, "claimName", Text)])),
            (11, "rbd", RBD),
            (13, "cinder", Message(&[(1, "volumeID", Text), (3, "readOnly", Bool)])),
            (22, "azureDisk", Message(&[(2, "diskURI", Text), (5, "readOnly", Bool)])),
            (24, "portworxVolume", Message(&[(1, "volumeID", Text), (3, "readOnly", Bool)])),
            (29, "ephemeral", UNREAD),
        ]),
    ),
]);

const RBD: Shape = Message(&[
    (1, "monitors", List(&Text)),
    (2, "image", Text),
    (4, "pool", Text),
    (8, "readOnly", Bool),
]);

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

const AFFINITY: Shape = Message(&[
    (1, "nodeAffinity", NODE_AFFINITY),
    (2, "podAffinity", POD_AFFINITY),
    (3, "podAntiAffinity", POD_AFFINITY),
]);

const NODE_AFFINITY: Shape = Message(&[
    (1, REQUIRED, Message(&[(1, "nodeSelectorTerms", List(&NODE_TERM))])),
    (2, PREFERRED, List(&Message(&[(1, "weight", Int), (2, "preference", NODE_TERM)]))),
]);

const NODE_TERM: Shape =
    Message(&[(1, "matchExpressions", List(&EXPRESSION)), (2, "matchFields", List(&EXPRESSION))]);

const POD_AFFINITY: Shape = Message(&[
    (1, REQUIRED, List(&POD_TERM)),
    (2, PREFERRED, List(&Message(&[(1, "weight", Int), (2, "podAffinityTerm", POD_TERM)]))),
]);

const POD_TERM: Shape = Message(&[
    (1, "labelSelector", SELECTOR),
    (2, "namespaces", List(&Text)),
    (3, "topologyKey", Text),
    (4, "namespaceSelector", SELECTOR),
]);

const SPREAD: Shape = Message(&[
    (1, "maxSkew", Int),
    (2, "topologyKey", Text),
    (3, "whenUnsatisfiable", Text),
    (4, "labelSelector", SELECTOR),
    (5, "minDomains", Int),
    (6, "nodeAffinityPolicy", Text),
    (7, "nodeTaintsPolicy", Text),
    (8, "matchLabelKeys", List(&Text)),
]);

const SELECTOR: Shape =
    Message(&[(1, "matchLabels", Map(&Text)), (2, "matchExpressions", List(&EXPRESSION))]);

const EXPRESSION: Shape =
    Message(&[(1, "key", Text), (2, "operator", Text), (3, "values", List(&Text))]);

const POD_STATUS: Shape = Message(&[
    (1, "phase", Text),
    (2, "conditions", List(&CONDITION)),
    (4, "reason", Text),
    (7, "startTime", Time),
    (8, "containerStatuses", List(&CONTAINER_STATUS)),
    (10, "initContainerStatuses", List(&CONTAINER_STATUS)),
    (11, "nominatedNodeName", Text),
    (19, "allocatedResources", Map(&Quantity)),
    (20, "resources", REQUIREMENTS),
    (21, "nodeAllocatableResourceClaimStatuses", List(&UNREAD)),
]);

const CONDITION: Shape = Message(&[
    (1, "type", Text),
    (2, "status", Text),
    (4, "lastTransitionTime", Time),
    (5, "reason", Text),
    (6, "message", Text),
    (7, "observedGeneration", Int),
]);

const CONTAINER_STATUS: Shape = Message(&[
    (1, "name", Text),
    (2, "state", Message(&[(3, "terminated", Message(&[(6, "finishedAt", Time)]))])),
    (10, "allocatedResources", Map(&Quantity)),
    (11, "resources", REQUIREMENTS),
]);
