//! The schedulers that are measured. All run as the administrator, whom the API server never throttles.

use anyhow::Result;
use lsmos_e2e::objects::With;
use lsmos_e2e::{ControlPlane, Lsmos, Process, Usage, chart, wait_until};
use serde_json::json;

#[derive(Clone, Copy, Debug)]
pub enum Contender {
    Lsmos,
    /// With a policy that starts to tune itself a second into the burst.
    Searching,
    KubeScheduler,
    /// The chart's extender mode, with these values too.
    Extended(&'static str),
}

pub struct Running(Option<Lsmos>, Option<Process>);

impl Contender {
    pub fn start(self, plane: &ControlPlane) -> Result<Running> {
        let admin = plane.kubeconfig();
        Ok(match self {
            Self::Lsmos => Running(Some(Lsmos::spawn(plane, &admin, &[])?), None),
            Self::Searching => {
                let (path, adaptive) =
                    (plane.folder().join("policy"), json!({"mode": "recommend", "interval": "1s"}));
                std::fs::write(&path, json!({"spec": {"adaptive": adaptive}}).to_string())?;
                let lsmos =
                    Lsmos::spawn(plane, &admin, &["--policy", &path.to_string_lossy()])?.ready()?;
                wait_until("the search", || Ok(lsmos.metric("lsmos_tuning_replaying")? == 1.0))?;
                Running(Some(lsmos), None)
            }
            Self::KubeScheduler => {
                let settings = json!({"profiles": [{"schedulerName": "lsmos"}]});
                Running(None, Some(plane.start_kube_scheduler(settings)?))
            }
            Self::Extended(values) => {
                let lsmos = Lsmos::launch(plane, &admin, "extender", "--listen", &[])?;
                let values = format!("mode=extender,kubeScheduler.qps=5000,{values}");
                let mut settings = chart::kube_scheduler_config(&values)?
                    .with(json!({"leaderElection": {"resourceNamespace": "default"}}));
                settings["extenders"][0]["urlPrefix"] = format!("http://{}", lsmos.address).into();
                // Calls that failed unnoticed would flatter the result.
                settings["extenders"][0]["ignorable"] = false.into();
                Running(Some(lsmos.ready()?), Some(plane.start_kube_scheduler(settings)?))
            }
        })
    }
}

impl Running {
    pub fn is_searching(&self) -> Result<bool> {
        self.0
            .as_ref()
            .map_or(Ok(false), |lsmos| Ok(lsmos.metric("lsmos_tuning_replaying")? == 1.0))
    }

    pub fn usage(&self) -> Result<Usage> {
        let processes = self.0.iter().map(|lsmos| &lsmos.process).chain(&self.1);
        let usages = processes.map(Process::usage).collect::<Result<Vec<_>>>()?;
        let cpu = usages.iter().map(|usage| usage.cpu).sum();
        let sum = |of: fn(&Usage) -> u64| usages.iter().map(of).sum();
        Ok(Usage { cpu, peak_bytes: sum(|it| it.peak_bytes), heap_bytes: sum(|it| it.heap_bytes) })
    }
}
