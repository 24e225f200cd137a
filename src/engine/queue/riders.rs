//! Held jobs that would start at once on room that is paid for anyway, and which of them gets it.
//!
//! The most urgent job that would end about when the node does goes first, and a long one counts as
//! a little more urgent, as it has more to save.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use crate::engine::cluster::{Cluster, Host};
use crate::engine::filters::repels;
use crate::engine::waiting::LEAST_HOPED_SAVING;
use crate::model::time::unix_time;
use crate::model::{Pod, Text, Uid};

/// A job counts as due earlier by its duration over this.
const LENGTH_PER_URGENCY: i64 = 20;

/// A rider's place in its group.
#[derive(Clone, Copy, PartialEq)]
pub struct Seat {
    /// Its expected seconds, rounded up to one of sixteen classes in each doubling.
    class: u32,
    urgency: Urgency,
}

/// With a serial number that makes it unique.
type Urgency = (Reverse<i32>, i64, u64);

impl Seat {
    pub fn new(pod: &Pod, seconds: u32, latest_start: Timestamp, serial: u64) -> Self {
        let due = latest_start.as_second() - i64::from(seconds) / LENGTH_PER_URGENCY;
        let class = super::shelf::rounded_up(seconds, 4);
        Self { class, urgency: (Reverse(pod.footprint.priority), due, serial) }
    }
}

type Classes = BTreeMap<u32, BTreeMap<Urgency, Arc<Pod>>>;

#[derive(Default)]
pub struct Riders {
    /// By their shape. Nothing here is empty.
    groups: HashMap<(usize, usize), Classes>,
    /// The nodes that have gained room or time since a rider last looked.
    nodes: Vec<Text>,
}

impl Riders {
    pub fn insert(&mut self, pod: &Arc<Pod>, seat: Seat) {
        let classes = self.groups.entry(pod.shape()).or_default();
        classes.entry(seat.class).or_default().insert(seat.urgency, pod.clone());
    }

    pub fn remove(&mut self, pod: &Pod, seat: Seat) {
        let Some(classes) = self.groups.get_mut(&pod.shape()) else { return };
        let riders = classes.entry(seat.class).or_default();
        riders.remove(&seat.urgency);
        if riders.is_empty() {
            classes.remove(&seat.class);
        }
        if classes.is_empty() {
            self.groups.remove(&pod.shape());
        }
    }

    pub fn offer(&mut self, node: &Text) {
        if !self.groups.is_empty() && self.nodes.last() != Some(node) {
            self.nodes.push(node.clone());
        }
    }

    /// The next rider to try. The node that it would suit stays on offer until [`Self::take_offer`].
    pub fn next(&mut self, cluster: &Cluster, now: Timestamp) -> Option<Uid> {
        loop {
            let host = cluster.find(self.nodes.last()?).map(|id| cluster.host(id));
            if let Some(pod) = host.and_then(|host| self.best_for(host, now)) {
                return Some(pod.uid.clone());
            }
            self.nodes.pop();
        }
    }

    pub fn take_offer(&mut self) -> Option<Text> {
        self.nodes.pop()
    }

    fn best_for(&self, host: &Host, now: Timestamp) -> Option<&Arc<Pod>> {
        let left = host.jobs.outlook.last_ends.map(|end| end.saturating_sub(unix_time(now)) as f32);
        let busy = left.iter().sum::<f32>() / left.len() as f32;
        let longest = match host.rate.hold_hourly() > 0.0 {
            true => (busy.max(host.busy_for() * 3600.0) / (1.0 - LEAST_HOPED_SAVING)) as u32,
            false => u32::MAX,
        };
        let suits = |pod: &Pod| {
            host.could_have_room_for(pod.footprint.requests.iter(), i32::MIN)
                && !host.node.cordoned
                && pod.constraints.admits(&host.node)
                && !host.node.taints.iter().any(|taint| repels(taint, pod))
        };
        let candidates = self.groups.values().filter_map(|classes| {
            let firsts =
                classes.range(..=longest).filter_map(|(_, riders)| riders.first_key_value());
            let mut firsts = firsts.peekable();
            firsts.peek().filter(|(_, pod)| suits(pod))?;
            firsts.min_by_key(|&(urgency, _)| urgency)
        });
        candidates.min_by_key(|&(urgency, _)| urgency).map(|(_, pod)| pod)
    }
}
