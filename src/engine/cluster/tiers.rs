//! A node's pods summed up by priority, so that preemption can weigh the node without reading them.

use std::sync::Arc;

use jiff::Timestamp;

use crate::model::Pod;

/// Lowest priority first.
#[derive(Default)]
pub struct Tiers(Vec<Tier>);

/// Millicores and bytes.
pub type Room = [i64; 2];

pub struct Tier {
    pub priority: i32,
    count: u32,
    pub total: Room,
    /// Of any one pod. These two may overstate.
    pub largest: Room,
    pub latest_start: Timestamp,
}

pub fn room_of(pod: &Pod) -> Room {
    [pod.footprint.requests.cpu, pod.footprint.requests.memory]
}

impl Tier {
    fn empty(priority: i32) -> Self {
        Self { priority, count: 0, total: [0; 2], largest: [0; 2], latest_start: Timestamp::MIN }
    }

    fn add(&mut self, pod: &Pod) {
        self.count += 1;
        for (nth, amount) in room_of(pod).into_iter().enumerate() {
            self.total[nth] = self.total[nth].saturating_add(amount);
            self.largest[nth] = self.largest[nth].max(amount);
        }
        self.latest_start = self.latest_start.max(pod.start_or_future());
    }
}

impl Tiers {
    /// The greatest there is, if the node has no pod.
    pub fn lowest_priority(&self) -> i32 {
        self.0.first().map_or(i32::MAX, |tier| tier.priority)
    }

    pub fn below(&self, priority: i32) -> impl Iterator<Item = &Tier> {
        self.0.iter().take_while(move |tier| tier.priority < priority)
    }

    fn position(&self, pod: &Pod) -> Result<usize, usize> {
        self.0.binary_search_by_key(&pod.footprint.priority, |tier| tier.priority)
    }

    pub fn add(&mut self, pod: &Pod) {
        let at = self.position(pod).unwrap_or_else(|at| {
            self.0.reserve_exact(1);
            self.0.insert(at, Tier::empty(pod.footprint.priority));
            at
        });
        self.0[at].add(pod);
    }

    /// With the `rest` of the node's pods, the figures that may overstate are made true again.
    pub fn remove(&mut self, pod: &Pod, rest: Option<&[Arc<Pod>]>) {
        let at = self.position(pod).expect("the pod was added");
        let tier = &mut self.0[at];
        tier.count -= 1;
        tier.total.iter_mut().zip(room_of(pod)).for_each(|(total, amount)| *total -= amount);
        if tier.count == 0 {
            self.0.remove(at);
        } else if let Some(rest) = rest {
            *tier = Tier::empty(pod.footprint.priority);
            rest.iter()
                .filter(|it| it.footprint.priority == pod.footprint.priority)
                .for_each(|it| tier.add(it));
        }
    }
}
