//! Pods that hold their room while their claims are being bound.
//!
//! They wait on the watches and take no call slot, so a slow volume holds up no pod but
//! those of its own gang.

use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::Scheduler;
use crate::engine::Progress;
use crate::k8s::api::Failure;
use crate::model::{Text, Uid};
use crate::scheduler::metrics::History;

/// As long as kube-scheduler waits.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

/// A decision whose bind has yet to be sent.
pub struct Placement {
    pub uid: Uid,
    pub node: Text,
    pub decision: String,
    pub history: History,
}

impl Scheduler {
    pub(super) fn on_volumes_written(&mut self, placement: Placement, result: Result<(), Failure>) {
        match result {
            Ok(()) => self.awaiting_volumes.push(placement),
            Err(failure) => {
                self.fail_attempt(&placement.uid, &placement.history, &failure.to_string())
            }
        }
        self.volumes_may_have_moved = true;
    }

    /// Binds the pods whose volumes are ready, and gives up on those whose volumes have failed.
    pub(super) fn check_volumes(&mut self) {
        if !std::mem::take(&mut self.volumes_may_have_moved) {
            return;
        }
        let mut held_up = HashMap::<Text, bool>::default();
        for placement in std::mem::take(&mut self.awaiting_volumes) {
            let engine = &self.view.engine;
            let gang = engine.cluster().placed(&placement.uid).and_then(|pod| pod.gang());
            let is_held_up = gang.is_some_and(|gang| {
                *held_up.entry(gang.clone()).or_insert_with(|| engine.is_held_up(gang))
            });
            let progress = engine.volume_progress(&placement.uid).map(|progress| match progress {
                Progress::Ready if is_held_up => Progress::Waiting,
                progress => progress,
            });
            let is_late = Instant::now() > placement.history.started + LONGEST_WAIT;
            let why = match progress {
                Some(Progress::Ready) if self.outbox.can_bind() => {
                    self.bind(placement);
                    continue;
                }
                Some(Progress::Failed(why)) => why,
                Some(Progress::Waiting) if is_late => "timed out".into(),
                Some(progress) => {
                    self.volumes_may_have_moved |= progress == Progress::Ready;
                    self.awaiting_volumes.push(placement);
                    continue;
                }
                // The pod is gone.
                None => continue,
            };
            self.fail_attempt(
                &placement.uid,
                &placement.history,
                &format!("binding volumes: {why}"),
            );
        }
    }
}
