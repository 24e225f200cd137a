//! Sixty-four nodes' numbers in columns, for the vector loops of fit, preemption and the baselines.

use std::ops::{Deref, DerefMut};

use super::Amounts;
use super::host::Host;
use crate::model::Resource;

/// One word of a node set covers one block.
pub const BLOCK: usize = 64;
const _: () = assert!(usize::BITS as usize == BLOCK);

#[derive(Clone)]
#[repr(align(64))]
pub struct Column<T>([T; BLOCK]);

impl<T: Copy + Default> Default for Column<T> {
    fn default() -> Self {
        Self([T::default(); BLOCK])
    }
}

impl<T> Deref for Column<T> {
    type Target = [T; BLOCK];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for Column<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// Exact amounts of one resource, for fit.
#[derive(Default)]
pub struct Stock {
    pub free: Amounts,
    pub size: Amounts,
}

impl Stock {
    fn write(&mut self, lane: usize, allocatable: i64, requested: i64) {
        self.free.write(lane, allocatable - requested);
        self.size.write(lane, allocatable);
    }
}

/// CPU or memory.
#[derive(Default)]
pub struct Gauge {
    pub stock: Stock,
    pub as_upstream: Upstream,
}

/// The amounts that kube-scheduler scores by, for the baselines.
#[derive(Default)]
pub struct Upstream {
    pub size: Column<f64>,
    pub requested: Column<f64>,
    /// With stand-ins for missing requests.
    pub ranked: Column<f64>,
}

impl Gauge {
    fn write(&mut self, lane: usize, allocatable: i64, requested: i64, ranked: i64) {
        self.stock.write(lane, allocatable, requested);
        let upstream = &mut self.as_upstream;
        (upstream.size[lane], upstream.requested[lane], upstream.ranked[lane]) =
            (allocatable as f64, requested as f64, ranked as f64);
    }
}

/// Nodes that share a clock.
#[derive(Default)]
pub struct Block {
    pub clock: usize,
    /// The lanes in use, in order of node name.
    pub(super) by_name: Vec<u8>,
    /// The cluster's version when each node last changed, came or left.
    pub(super) versions: Column<u64>,
    extras: Vec<(Resource, Box<Stock>)>,
    pods: Stock,
    pub cpu: Gauge,
    pub memory: Gauge,
    /// When the node will be taken away, in Unix seconds like the next two.
    pub(super) ends_at: Column<u32>,
    /// When the first of its jobs is likely to end.
    pub first_end: Column<u32>,
    /// When its jobs' ends must be estimated again.
    pub(super) stale_at: Column<u32>,
    pub lowest_priority: Column<i32>,
}

impl Block {
    pub(super) fn new(clock: usize) -> Self {
        Self { clock, stale_at: Column([u32::MAX; BLOCK]), ..Self::default() }
    }

    /// `None` if no node here has the resource.
    #[inline]
    pub fn stock(&self, resource: &Resource) -> Option<&Stock> {
        match resource {
            Resource::Pods => Some(&self.pods),
            Resource::Cpu => Some(&self.cpu.stock),
            Resource::Memory => Some(&self.memory.stock),
            Resource::Other(_) => {
                self.extras.iter().find(|(listed, _)| listed == resource).map(|(_, stock)| &**stock)
            }
        }
    }

    pub(super) fn write(&mut self, lane: usize, host: &Host) {
        let (size, usage) = (&host.node.allocatable, &host.usage);
        let used = &usage.requested;
        self.pods.write(lane, size.pods, used.pods);
        self.cpu.write(lane, size.cpu, used.cpu, usage.ranked_cpu);
        self.memory.write(lane, size.memory, used.memory, usage.ranked_memory);
        for (resource, amount) in size.others() {
            self.extra_mut(resource).write(lane, amount, used.get(resource));
        }
        self.lowest_priority[lane] = usage.tiers.lowest_priority();
        self.first_end[lane] = host.jobs.outlook.first_end;
        self.stale_at[lane] = host.jobs.outlook.stale_at;
    }

    pub(super) fn vacate(&mut self, lane: usize) {
        self.stale_at[lane] = u32::MAX;
        self.by_name.retain(|&other| usize::from(other) != lane);
        self.extras.retain_mut(|(_, stock)| {
            stock.write(lane, 0, 0);
            stock.size.most > 0
        });
    }

    fn extra_mut(&mut self, resource: &Resource) -> &mut Stock {
        let at =
            self.extras.iter().position(|(listed, _)| listed == resource).unwrap_or_else(|| {
                self.extras.push((resource.clone(), Box::default()));
                self.extras.len() - 1
            });
        &mut self.extras[at].1
    }
}
