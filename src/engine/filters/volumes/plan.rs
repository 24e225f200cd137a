//! The writes that give a pod's claims their volumes, and whether they have taken effect.

use crate::engine::cluster::Cluster;
use crate::model::{Claim, Kind, Text, Volume};

#[derive(Clone, Debug, PartialEq)]
pub struct VolumePlan {
    pub node: Text,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// `namespace/name`.
    pub claim: Text,
    pub claim_uid: Text,
    /// The volume to reserve for the claim. With none, the claim is provisioned for the node.
    pub volume: Option<Text>,
    /// Of the object to write: the volume, or else the claim.
    pub version: Text,
    /// The object says so already.
    pub is_written: bool,
}

#[derive(Debug, PartialEq)]
pub enum Progress {
    Waiting,
    Ready,
    Failed(String),
}

impl VolumePlan {
    /// How far the plan has come, given that its writes have succeeded.
    pub fn progress(&self, cluster: &Cluster) -> Progress {
        let outcomes: Result<Vec<bool>, _> =
            self.steps.iter().map(|step| self.is_done(cluster, step)).collect();
        match outcomes {
            Ok(done) if done.contains(&false) => Progress::Waiting,
            Ok(_) => Progress::Ready,
            Err(why) => Progress::Failed(why),
        }
    }

    fn is_done(&self, cluster: &Cluster, step: &Step) -> Result<bool, String> {
        let (facts, key, name) = (&cluster.facts, &step.claim, &self.node);
        let node = cluster.find(name).ok_or_else(|| format!("node {name} is gone"))?;
        let claim = facts.get::<Claim>(key).filter(|claim| claim.uid == step.claim_uid);
        let claim = claim.ok_or_else(|| format!("claim {key} is gone"))?;
        if let Some(bound) = claim.volume.as_ref().filter(|_| claim.is_bound) {
            // The volume comes by another watch, and may be a moment behind.
            let Some(volume) = facts.get::<Volume>(bound) else { return Ok(false) };
            let reaches = super::zones::in_reach(cluster, volume)[node];
            return reaches.then_some(true).ok_or_else(|| {
                format!("claim {key} got volume {bound}, which {name} cannot reach")
            });
        }
        // Our write named `version`, so any other is that write or a later one.
        match &step.volume {
            Some(volume) if facts.version(Kind::Volume, volume) != step.version => {
                let holder = facts.get::<Volume>(volume).and_then(|volume| volume.claim.as_ref());
                let holds = holder.is_some_and(|(holder, _)| holder == key);
                holds
                    .then_some(false)
                    .ok_or_else(|| format!("volume {volume} is no longer reserved for claim {key}"))
            }
            None if facts.version(Kind::Claim, key) != step.version => {
                let holds = claim.selected_node.as_ref() == Some(name);
                holds.then_some(false).ok_or_else(|| format!("provisioning failed for claim {key}"))
            }
            _ => Ok(false),
        }
    }
}
