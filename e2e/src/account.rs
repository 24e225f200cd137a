//! The chart's service account, on a control plane that runs no pods.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::chart::{self, NAMESPACE};
use crate::objects::{With, object};
use crate::{Api, ControlPlane, Process, wait_until};

impl ControlPlane {
    /// The kubeconfig of the account that the chart makes in this mode, which is also its name.
    pub fn account(&self, mode: &str) -> Result<PathBuf> {
        let lease = format!("/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/lsmos");
        self.account_of_chart(mode, &format!("mode={mode},fullnameOverride={mode}"), &lease)
    }

    /// Likewise, for the account of its CronJob.
    pub fn consolidator(&self) -> Result<PathBuf> {
        let settings = "consolidate.enabled=true,fullnameOverride=lsmos";
        self.account_of_chart("lsmos-consolidate", settings, "/api/v1/nodes/any")
    }

    /// `probe` is a path that it may get.
    fn account_of_chart(&self, name: &str, settings: &str, probe: &str) -> Result<PathBuf> {
        let path = self.folder().join(format!("{name}.kubeconfig"));
        if path.exists() {
            return Ok(path);
        }
        if self.api.get(&format!("/api/v1/namespaces/{NAMESPACE}")).is_err() {
            self.api.create(&object("v1", "Namespace", NAMESPACE, json!({})))?;
        }
        let mut objects = chart::objects("lsmos", settings)?;
        // Several accounts may serve one scheduler name, so the role that reserves it is left out.
        objects.retain(|it| {
            it["kind"] == "ServiceAccount" || it["rules"].is_array() || it["roleRef"].is_object()
        });
        self.api.create_all(&objects)?;
        self.installed_account(name, probe)
    }

    /// Likewise, for an account that exists.
    pub fn installed_account(&self, name: &str, probe: &str) -> Result<PathBuf> {
        let api = Api { token: self.token_for(name, Value::Null)?, ..self.api.clone() };
        wait_until("the permissions to take effect", || {
            let paths = [probe, "/api/v1/nodes?limit=1", "/apis/storage.k8s.io/v1/storageclasses"];
            Ok(paths.iter().all(|path| {
                !api.get(path).is_err_and(|it| it.to_string().contains("403 Forbidden"))
            }))
        })?;
        self.write_kubeconfig(name, &api.token, &api.url, NAMESPACE)
    }

    /// It is good for as long as the `anchor` exists, if there is one.
    pub(crate) fn token_for(&self, account: &str, anchor: Value) -> Result<String> {
        let tokens = format!("/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{account}/token");
        let reply = self.api.post(&tokens, &json!({"spec": {"boundObjectRef": anchor}}))?;
        Ok(reply["status"]["token"].as_str().context("no token")?.to_owned())
    }

    /// Starts kube-scheduler as the chart does in this mode, with `change` made to its configuration.
    pub fn start_as_in_chart(
        &self,
        mode: &str,
        change: impl FnOnce(&mut Value),
    ) -> Result<Process> {
        let config = chart::kube_scheduler_config(&format!("mode={mode}"))?;
        let mut config =
            config.with(json!({"clientConnection": {"kubeconfig": self.account(mode)?}}));
        change(&mut config);
        self.start_kube_scheduler(config)
    }
}
