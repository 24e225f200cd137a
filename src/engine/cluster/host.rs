//! A node with its price and its pods, and what those pods add up to.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::tiers::Tiers;
use crate::model::{Lifetime, Node, OwnerKind, Pod, Rate, Resource, Resources};

/// A job of unknown duration is expected to run this much longer, whatever its age.
pub const UNKNOWN_JOB: SignedDuration = SignedDuration::from_hours(1);

pub struct Host {
    pub node: Node,
    pub rate: Rate,
    pub pods: Vec<Arc<Pod>>,
    pub usage: Usage,
}

impl Host {
    /// A quick first test of whether requests would fit, with every pod below `priority` gone.
    pub fn could_have_room_for<'a>(
        &self,
        mut requests: impl Iterator<Item = (&'a Resource, i64)>,
        priority: i32,
    ) -> bool {
        requests.all(|(resource, amount)| {
            let free = self.node.allocatable.get(resource) - self.usage.requested.get(resource);
            let freed = self.usage.tiers.below(priority).map(|tier| match resource {
                Resource::Cpu => tier.total[0],
                Resource::Memory => tier.total[1],
                _ => i64::MAX,
            });
            amount <= freed.fold(free, i64::saturating_add)
        })
    }

    /// Whether the pod's requests fit, once the pods that `goes` picks have gone.
    pub fn has_room_for(&self, pod: &Pod, goes: impl Fn(&Pod) -> bool) -> bool {
        pod.footprint.requests.iter().all(|(resource, amount)| {
            let free = self.node.allocatable.get(resource) - self.usage.requested.get(resource);
            let freed = self
                .pods
                .iter()
                .filter(|other| goes(other))
                .map(|other| other.footprint.requests.get(resource));
            amount <= free || amount <= freed.fold(free, i64::saturating_add)
        })
    }
}

#[derive(Default)]
pub struct Usage {
    pub requested: Resources,
    pub ranked_cpu: i64,
    pub ranked_memory: i64,
    pub mounts: usize,
    pub tiers: Tiers,
    /// The Unix time at which the last job of known duration ends.
    pub busy_until: u32,
    unknown_jobs: u32,
    movable_services: u32,
    fixed_services: u32,
}

/// What a pod keeps its node alive for.
enum Hold {
    Nothing,
    Until(u32),
    UnknownJob,
    MovableService,
    FixedService,
}

impl Hold {
    fn of(pod: &Pod) -> Self {
        let footprint = &pod.footprint;
        match (footprint.lifetime, pod.started) {
            _ if pod.terminating || footprint.is_owned_by(OwnerKind::Node) => Self::Nothing,
            (Lifetime::Service, _) if footprint.is_movable() => Self::MovableService,
            (Lifetime::Service, _) => Self::FixedService,
            (Lifetime::Job(Some(duration)), Some(started)) => {
                Self::Until(unix_time(started.saturating_add(duration).unwrap_or(Timestamp::MAX)))
            }
            (Lifetime::Job(_), _) => Self::UnknownJob,
        }
    }
}

impl Usage {
    pub fn of(pods: &[Arc<Pod>]) -> Self {
        let mut usage = Self::default();
        pods.iter().for_each(|pod| usage.add(pod));
        usage
    }

    pub fn add(&mut self, pod: &Pod) {
        let footprint = &pod.footprint;
        self.requested.add_all(&footprint.requests);
        self.ranked_cpu = self.ranked_cpu.saturating_add(footprint.ranked_cpu);
        self.ranked_memory = self.ranked_memory.saturating_add(footprint.ranked_memory);
        self.mounts += footprint.mounts.len();
        self.tiers.add(pod);
        match Hold::of(pod) {
            Hold::Nothing => {}
            Hold::Until(end) => self.busy_until = self.busy_until.max(end),
            Hold::UnknownJob => self.unknown_jobs += 1,
            Hold::MovableService => self.movable_services += 1,
            Hold::FixedService => self.fixed_services += 1,
        }
    }

    /// Takes out a pod, which leaves the `rest`. They are read only if it was the last to end, or
    /// if the cluster `may_preempt`.
    pub fn remove(&mut self, pod: &Pod, rest: &[Arc<Pod>], may_preempt: bool) {
        let (footprint, hold) = (&pod.footprint, Hold::of(pod));
        // A sum that has overflowed cannot be undone.
        let has_overflowed = self.requested.iter().any(|(_, total)| total == i64::MAX)
            || self.ranked_cpu.max(self.ranked_memory) == i64::MAX;
        if has_overflowed || matches!(hold, Hold::Until(end) if end == self.busy_until) {
            *self = Self::of(rest);
            return;
        }
        self.requested.subtract_all(&footprint.requests);
        self.ranked_cpu -= footprint.ranked_cpu;
        self.ranked_memory -= footprint.ranked_memory;
        self.mounts -= footprint.mounts.len();
        self.tiers.remove(pod, may_preempt.then_some(rest));
        match hold {
            Hold::Nothing | Hold::Until(_) => {}
            Hold::UnknownJob => self.unknown_jobs -= 1,
            Hold::MovableService => self.movable_services -= 1,
            Hold::FixedService => self.fixed_services -= 1,
        }
    }

    /// The hours from now for which pods with no known end keep the node alive.
    pub fn busy_for(&self, size: &Resources) -> f32 {
        // An autoscaler drains a node under half full of the services that can move.
        let is_half_full = || {
            [(&Resource::Cpu, size.cpu), (&Resource::Memory, size.memory)]
                .into_iter()
                .chain(size.accelerators())
                .any(|(resource, amount)| self.requested.get(resource) > (amount - 1) / 2)
        };
        if self.fixed_services > 0 || (self.movable_services > 0 && is_half_full()) {
            f32::INFINITY
        } else if self.unknown_jobs > 0 {
            UNKNOWN_JOB.as_secs_f32() / 3600.0
        } else {
            0.0
        }
    }
}

/// Whole seconds, as the columns keep time.
pub fn unix_time(time: Timestamp) -> u32 {
    time.as_second().clamp(0, u32::MAX.into()) as u32
}
