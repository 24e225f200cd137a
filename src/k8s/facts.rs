//! The one table of the objects beside nodes and pods that lsmos reads.

use anyhow::Result;
use futures_util::stream::{BoxStream, StreamExt};
use k8s_openapi::api::{core::v1 as core, policy::v1 as policy, storage::v1 as storage};
use kube::Resource;
use serde_json::Value;

use super::api::{Api, Update};
use super::convert::{gang, node, peers, storage as convert};
use super::wire::{self, Meta, Object, Outline, custom};
use crate::model::{self, Kind, News, Stated};

/// How to read one kind.
pub struct Source {
    pub kind: Kind,
    /// Its group and name in a manifest, and whether it has a namespace.
    pub api_group: fn() -> String,
    pub api_kind: fn() -> String,
    pub is_namespaced: bool,
    pub schema: fn() -> Value,
    pub decode: fn(&Value) -> Result<News>,
    pub watch: fn(&Api) -> BoxStream<'static, Update<News>>,
}

fn news<T: Object, F: Stated>(object: T, convert: fn(T) -> Option<F>) -> News {
    let (key, version) = (object.meta().key(), object.meta().resource_version.clone());
    // An object that cannot be read counts as missing, which holds back the pods that need it.
    let fact = if object.meta().is_unreadable { None } else { convert(object).map(Into::into) };
    News { kind: F::KIND, key, version, fact }
}

macro_rules! schema {
    ($full:ty) => {
        wire::schema_of::<$full>
    };
    ($full:ty, $own:expr) => {
        $own
    };
}

macro_rules! sources {
    ($($wire:ty, $full:ty, $namespaced:literal => $model:ty, $convert:path $(, $schema:expr)?;)*) => {
        pub const SOURCES: [Source; Kind::COUNT] = [$(Source {
            kind: <$model>::KIND,
            api_group: || <$full>::group(&()).into(),
            api_kind: || <$full>::kind(&()).into(),
            is_namespaced: $namespaced,
            schema: schema!($full $(, $schema)?),
            decode: |object| Ok(news(wire::decode("", object)?, $convert)),
            watch: |api| api.watch().map(|update| update.map(|it| news(it, $convert))).boxed(),
        }),*];

        $(impl Object for $wire {
            type Full = $full;

            fn meta(&self) -> &Meta {
                &self.metadata
            }

            fn unreadable(outline: Outline, why: String) -> Self {
                let mut object = Self::default();
                object.metadata = Meta { is_unreadable: true, ..outline.metadata.into() };
                tracing::warn!("cannot read {} {}: {why}", <$full>::kind(&()), object.metadata.key());
                object
            }
        })*
    };
}

sources! {
    wire::Namespace, core::Namespace, false => model::Namespace, peers::namespace;
    wire::Budget, policy::PodDisruptionBudget, true => model::Budget, peers::budget;
    wire::storage::Claim, core::PersistentVolumeClaim, true => model::Claim, convert::claim;
    wire::storage::Volume, core::PersistentVolume, false => model::Volume, convert::volume;
    wire::storage::StorageClass, storage::StorageClass, false => model::StorageClass, convert::class;
    wire::storage::CsiNode, storage::CSINode, false => model::CsiNode, convert::csi_node;
    wire::storage::CsiDriver, storage::CSIDriver, false => model::CsiDriver, convert::csi_driver;
    wire::storage::Capacity, storage::CSIStorageCapacity, true => model::Capacity, convert::capacity;
    wire::storage::Attachment, storage::VolumeAttachment, false => model::Attachment, convert::attachment;
    custom::PodGroup, custom::PodGroups, true => model::PodGroup, gang::pod_group, custom::PodGroup::schema;
    custom::NodeClaim, custom::NodeClaims, false => model::NodeClaim, node::claim, Value::default;
}
