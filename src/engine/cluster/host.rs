//! A node with its price and its pods, and what those pods add up to.

use std::sync::Arc;

use super::jobs::Jobs;
use super::tiers::{Room, Tiers};
use crate::engine::forecast::UNKNOWN_JOB;
use crate::model::{Billing, Lifetime, Node, Pod, Rate, Resource, Resources};

/// Under `node` billing, the part of its share of the price that a pod is charged regardless.
const SHARE_FRACTION: f64 = 0.01;

pub struct Host {
    /// Never 0, and another whenever the node or its rate is.
    pub(in crate::engine) serial: u64,
    pub node: Node,
    /// It lies outside the territory.
    pub is_foreign: bool,
    pub rate: Rate,
    pub pods: Vec<Arc<Pod>>,
    pub usage: Usage,
    pub(in crate::engine) jobs: Jobs,
}

impl Host {
    pub fn load(&self) -> f64 {
        self.usage.requested.share_of(&self.node.allocatable)
    }

    /// It is negative on a node that is overcommitted.
    pub fn free(&self, resource: &Resource) -> i64 {
        self.node.allocatable.get(resource) - self.usage.requested.get(resource)
    }

    /// The hourly price of which a pod pays its share.
    pub(in crate::engine) fn share_price(&self) -> f64 {
        match self.rate.billing {
            Billing::Use => self.rate.hourly,
            _ => self.rate.hold_hourly() * SHARE_FRACTION,
        }
    }

    pub(super) fn free_room(&self) -> Room {
        let (size, used) = (&self.node.allocatable, &self.usage.requested);
        [size.cpu - used.cpu, size.memory - used.memory].map(|free| free.max(0))
    }

    /// The hours from now for which pods with no known end keep the node alive.
    pub fn busy_for(&self) -> f32 {
        let Usage { fixed_services, movable_services, untimed_jobs, .. } = self.usage;
        // An autoscaler drains a node under half full of the services that can move.
        if fixed_services > 0 || (movable_services > 0 && self.load() >= 0.5) {
            f32::INFINITY
        } else if untimed_jobs > 0 || self.jobs.outlook.has_open_job {
            UNKNOWN_JOB as f32 / 3600.0
        } else {
            0.0
        }
    }

    /// A quick first test of whether requests would fit, with every pod below `priority` gone.
    pub fn could_have_room_for<'a>(
        &self,
        mut requests: impl Iterator<Item = (&'a Resource, i64)>,
        priority: i32,
    ) -> bool {
        requests.all(|(resource, amount)| {
            let free = self.free(resource);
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
            let free = self.free(resource);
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
    untimed_jobs: u32,
    movable_services: u32,
    fixed_services: u32,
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
        self.count_of(pod).into_iter().for_each(|count| *count += 1);
    }

    /// Where a pod counts that keeps its node alive, and that [`Jobs`] leaves out.
    fn count_of(&mut self, pod: &Pod) -> Option<&mut u32> {
        let footprint = &pod.footprint;
        match footprint.lifetime {
            _ if !pod.keeps_node_alive() || pod.timing.is_some() => None,
            Lifetime::Service if footprint.is_movable() => Some(&mut self.movable_services),
            Lifetime::Service => Some(&mut self.fixed_services),
            Lifetime::Job => Some(&mut self.untimed_jobs),
        }
    }

    /// Takes out a pod, which leaves the `rest`. They are read only if the cluster `may_preempt`.
    pub fn remove(&mut self, pod: &Pod, rest: &[Arc<Pod>], may_preempt: bool) {
        let footprint = &pod.footprint;
        // A sum that has overflowed cannot be undone.
        let has_overflowed = self.requested.iter().any(|(_, total)| total == i64::MAX)
            || self.ranked_cpu.max(self.ranked_memory) == i64::MAX;
        if has_overflowed {
            *self = Self::of(rest);
            return;
        }
        self.requested.subtract_all(&footprint.requests);
        self.ranked_cpu -= footprint.ranked_cpu;
        self.ranked_memory -= footprint.ranked_memory;
        self.mounts -= footprint.mounts.len();
        self.tiers.remove(pod, may_preempt.then_some(rest));
        self.count_of(pod).into_iter().for_each(|count| *count -= 1);
    }
}
