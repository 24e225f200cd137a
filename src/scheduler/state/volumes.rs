//! Pods that hold their room while their claims are being bound.
//!
//! They wait on the watches and take no call slot, so a slow volume holds up no other pod.

use std::time::{Duration, Instant};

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
        for placement in std::mem::take(&mut self.awaiting_volumes) {
            let is_late = Instant::now() > placement.history.started + LONGEST_WAIT;
            let why = match self.view.engine.volume_progress(&placement.uid) {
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
