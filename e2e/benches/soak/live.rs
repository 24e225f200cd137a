//! The churn on a real API server, with `lsmos run`.

use anyhow::Result;
use jiff::Timestamp;
use lsmos_e2e::objects::node_path;
use lsmos_e2e::{ControlPlane, Lsmos, Usage, path_of, with_each};
use serde_json::{Value, json};

use super::{Cluster, Workload};

pub struct Live {
    lsmos: Lsmos,
    plane: ControlPlane,
}

impl Live {
    pub fn start() -> Result<Self> {
        let plane = ControlPlane::start()?;
        Ok(Self { lsmos: Lsmos::start(&plane, &[])?, plane })
    }
}

impl Cluster for Live {
    fn add_node(&mut self, node: &Value) -> Result<()> {
        self.plane.api.create(node).map(drop)
    }

    fn remove_node(&mut self, name: &str) -> Result<()> {
        self.plane.api.delete(&node_path(name))
    }

    fn start(&mut self, workload: &Workload) -> Result<()> {
        self.plane.api.create_all(&[&workload.others[..], &workload.pods].concat())
    }

    fn end(&mut self, workload: &Workload) -> Result<()> {
        let state =
            json!({"terminated": {"exitCode": 0, "finishedAt": Timestamp::now().to_string()}});
        let done = json!({"status": {"phase": "Succeeded", "containerStatuses": [{"name": "app", "state": state}]}});
        let api = &self.plane.api;
        let end = |object: &Value| {
            if workload.is_job {
                api.patch(&(path_of(object)? + "/status"), &done)?;
            }
            api.delete(&path_of(object)?)
        };
        with_each(&[&workload.pods[..], &workload.others].concat(), end)
    }

    fn usage(&self) -> Result<Usage> {
        self.lsmos.process.usage()
    }

    fn binds(&self) -> Result<usize> {
        let learned = self.lsmos.metric("lsmos_learned_kinds")?;
        let lines = self.lsmos.get("/metrics")?.1.lines().count();
        println!("lsmos knows {learned} kinds of job, and serves {lines} lines of metrics");
        Ok(self.lsmos.binds()? as usize)
    }
}
