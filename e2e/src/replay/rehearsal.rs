//! One trace, simulated and then played live under `lsmos run`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use lsmos::model::time::Millis;
use lsmos::sim::trace::End;
use lsmos::sim::{Contender, Scenario};
use serde_json::json;

use super::nodes::nodes;
use super::{Nodes, Pace, cues, play};
use crate::{ControlPlane, Lsmos};

pub struct Rehearsal {
    pub simulated: Nodes,
    pub live: Nodes,
    /// The pods that waited in the simulation. Live, their next attempt races with the next cue.
    pub queued: usize,
}

impl Rehearsal {
    /// The files are as for `lsmos simulate`.
    pub fn of(trace: PathBuf, cluster: Option<PathBuf>, pace: Pace) -> Result<Self> {
        let scenario = Scenario::read(&[trace], cluster.as_slice(), BTreeMap::new(), 4)?;
        let (trace, log) = (
            &scenario.trace,
            scenario.compare(&[Contender::lsmos(&scenario)], |_| ())?.remove(0).log,
        );
        let mut simulated = vec![None; trace.tasks.len()];
        for stint in &log.stints {
            simulated[stint.task as usize] = Some(log.nodes[stint.node as usize].name.to_string());
        }
        let queued = log.stints.iter().filter(|stint| stint.started > stint.submitted).count();

        let plane = ControlPlane::start()?;
        plane.api.create_all(&nodes(&scenario, &log))?;
        let _lsmos = Lsmos::start(&plane, &[])?;
        let until = if let End::Cut(end) = trace.end { end - trace.begin } else { Millis::MAX };
        let cues = cues(trace, pace, &json!({"image": "registry.example/app:1"}))?;
        Ok(Self { simulated, queued, live: play(&plane.api, &cues, pace, until, |_| Ok(()))? })
    }
}
