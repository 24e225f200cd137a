//! Finds room for a gang that does not fit, and starts all its pods at one time.

use std::sync::Arc;

use super::autoscaler::patience;
use super::{Replay, pods};
use crate::engine::Misfit;
use crate::model::{Pod, Text};

impl Replay<'_> {
    pub(super) fn make_room_for(&mut self, gang: &Text, victims: &[Arc<Pod>]) {
        self.log.preemptions += victims.len();
        victims.iter().for_each(|victim| self.evict(pods::task_of(victim)));
        if !victims.is_empty() || !self.could_have_new_node() {
            return;
        }
        let mut most_fitting = None;
        let placed = loop {
            match self.engine.place_gang(gang, &patience(), self.date) {
                Ok(placed) => break placed,
                // Nodes are added for as long as they help.
                Err(Some(Misfit { pod, count, fitting })) if Some(fitting) > most_fitting => {
                    most_fitting = Some(fitting);
                    self.add_nodes_for(&pod, count);
                }
                Err(_) => return,
            }
        };
        let ready = placed.iter().map(|(_, node)| self.machines[self.present[node] as usize].ready);
        let together = ready.fold(self.now, Ord::max);
        placed.iter().for_each(|(pod, node)| self.start_from(together, pods::task_of(pod), node));
    }
}
