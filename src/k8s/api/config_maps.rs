//! The ConfigMaps that hold series, and those that hold what we have learned.

use serde_json::json;

use super::snapshot::list;
use super::{Api, Call, Failure, path_of};
use crate::k8s::wire::ConfigMap;
use crate::model::{ConfigMapName, Text};

impl Api {
    /// Those of this name: in one namespace, or else in all.
    pub async fn config_maps(
        &self,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Vec<ConfigMap>, Failure> {
        list(self.watch_named(namespace, name)).await
    }

    /// Creates it if need be. An apply names its object, so RBAC can allow it for that name alone.
    /// It is refused if the map is no longer at `version`.
    pub async fn store(
        &self,
        map: &ConfigMapName,
        version: Option<Text>,
        key: &str,
        text: &str,
    ) -> Result<(), Failure> {
        let metadata = json!({"name": map.name, "namespace": map.namespace, "resourceVersion": version.unwrap_or_default()});
        let body = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {key: text}});
        let path = path_of::<ConfigMap>(&map.namespace, &map.name);
        self.send(&Call::apply("patch configmaps", &path, "lsmos", &body).ignoring_reply())
            .await
            .map(drop)
    }
}
