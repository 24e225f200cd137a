//! Sixty-four nodes' numbers in columns, for the vector loops of fit and ranking.

use std::ops::{Deref, DerefMut};

use super::Amounts;
use super::host::Host;
use crate::engine::forecast::QUANTILES;
use crate::model::time::unix_time;
use crate::model::{Billing, GIB, Resource};

/// One word of a node set covers one block.
pub const BLOCK: usize = 64;
const _: () = assert!(usize::BITS as usize == BLOCK);

/// Ranking counts CPU in cores and memory in GiB.
pub const CORES_PER_MILLICORE: f64 = 1e-3;
pub const GIB_PER_BYTE: f64 = 1.0 / GIB;
/// The E-PVM cost of a resource doubles this many times between empty and full.
pub const PRESSURE_DOUBLINGS: f32 = 10.0;
/// Stand-in requests can load a node past full. Beyond this, all loads rank alike.
const MAX_LOAD: f32 = 4.0;
/// Under `node` billing, the part of its share of the price that a pod is charged regardless.
const SHARE_FRACTION: f64 = 0.01;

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
    /// In ranking's units, with stand-ins for missing requests, like the columns below.
    pub left: Column<f32>,
    /// The share of the node that one unit is.
    pub per_unit: Column<f32>,
    pub load: Column<f32>,
    /// The E-PVM cost at that load.
    pub pressure: Column<f32>,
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
    fn write(&mut self, lane: usize, allocatable: i64, requested: i64, ranked: i64, unit: f64) {
        let size = allocatable.max(1) as f64;
        let load = ((ranked as f64 / size) as f32).min(MAX_LOAD);
        self.stock.write(lane, allocatable, requested);
        let upstream = &mut self.as_upstream;
        (upstream.size[lane], upstream.requested[lane], upstream.ranked[lane]) =
            (allocatable as f64, requested as f64, ranked as f64);
        self.left[lane] = ((allocatable - ranked) as f64 * unit) as f32;
        self.per_unit[lane] = (size * unit).recip() as f32;
        self.load[lane] = load;
        self.pressure[lane] = (PRESSURE_DOUBLINGS * load).exp2();
    }
}

/// Any other resource.
#[derive(Default)]
pub struct Extra {
    stock: Stock,
    /// 0 on a node that has none.
    pub per_unit: Column<f32>,
}

/// Nodes that share a clock, so that one reading of the tariff prices them all.
#[derive(Default)]
pub struct Block {
    pub clock: usize,
    /// The lanes in use, in order of node name.
    pub(super) by_name: Vec<u8>,
    extras: Vec<(Resource, Box<Extra>)>,
    pods: Stock,
    pub cpu: Gauge,
    pub memory: Gauge,
    pub accelerators: Column<f32>,
    /// The share of the accelerators that is free.
    pub accelerators_free: Column<f32>,
    /// Whether a node here has had a price.
    pub is_priced: bool,
    /// The hourly price of keeping the node alive.
    pub hold_price: Column<f32>,
    /// The hourly price of which a pod pays its share.
    pub share_price: Column<f32>,
    pub kilowatts: Column<f32>,
    /// The share of the node that is free, in the resource of which least is.
    pub vacancy: Column<f32>,
    /// When the node was created, in Unix seconds like the times below.
    pub created: Column<u32>,
    /// When it will be taken away.
    pub(super) ends_at: Column<u32>,
    /// The node stays alive until one of these equally likely times, and for at least this many
    /// hours from now.
    pub busy_until: [Column<u32>; QUANTILES],
    pub busy_for: Column<f32>,
    /// Whether those times have differed for a node here.
    pub is_unsure: bool,
    /// When the first of its jobs is likely to end.
    pub first_end: Column<u32>,
    /// The start and the cohort of its latest job.
    pub newest_start: Column<u32>,
    pub newest_cohort: Column<u32>,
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
            Resource::Other(_) => self.extra(resource).map(|extra| &extra.stock),
        }
    }

    pub fn extra(&self, resource: &Resource) -> Option<&Extra> {
        self.extras.iter().find(|(listed, _)| listed == resource).map(|(_, extra)| &**extra)
    }

    pub(super) fn write(&mut self, lane: usize, host: &Host) {
        let (size, usage) = (&host.node.allocatable, &host.usage);
        let used = &usage.requested;
        self.pods.write(lane, size.pods, used.pods);
        self.cpu.write(lane, size.cpu, used.cpu, usage.ranked_cpu, CORES_PER_MILLICORE);
        self.memory.write(lane, size.memory, used.memory, usage.ranked_memory, GIB_PER_BYTE);
        for (resource, amount) in size.others() {
            let extra = self.extra_mut(resource);
            extra.stock.write(lane, amount, used.get(resource));
            extra.per_unit[lane] = (amount as f32).recip();
        }

        let free_share = |(resource, amount)| 1.0 - used.get(resource) as f32 / amount as f32;
        self.accelerators[lane] = size.accelerator_count() as f32;
        self.accelerators_free[lane] = size.accelerators().map(free_share).fold(1.0, f32::min);

        let hold = host.rate.hold_hourly();
        let share = if host.rate.billing == Billing::Use {
            host.rate.hourly
        } else {
            hold * SHARE_FRACTION
        };
        (self.hold_price[lane], self.share_price[lane]) = (hold as f32, share as f32);
        self.lowest_priority[lane] = usage.tiers.lowest_priority();
        self.is_priced |= hold + share > 0.0 || host.rate.clock.electricity.is_some();
        self.kilowatts[lane] = host.rate.kilowatts as f32;
        self.vacancy[lane] = (1.0 - host.load()).max(0.0) as f32;
        self.created[lane] = host.node.created.map_or(0, unix_time);
        self.write_jobs(lane, host);
    }

    pub(super) fn write_jobs(&mut self, lane: usize, host: &Host) {
        let outlook = &host.jobs.outlook;
        for (column, end) in self.busy_until.iter_mut().zip(outlook.last_ends) {
            column[lane] = end;
        }
        self.is_unsure |= outlook.last_ends[0] != outlook.last_ends[QUANTILES - 1];
        self.busy_for[lane] = host.busy_for();
        self.first_end[lane] = outlook.first_end;
        (self.newest_start[lane], self.newest_cohort[lane]) = outlook.newest();
        self.stale_at[lane] = outlook.stale_at;
    }

    pub(super) fn vacate(&mut self, lane: usize) {
        self.stale_at[lane] = u32::MAX;
        self.by_name.retain(|&other| usize::from(other) != lane);
        self.extras.retain_mut(|(_, extra)| {
            extra.stock.write(lane, 0, 0);
            extra.per_unit[lane] = 0.0;
            extra.per_unit.iter().any(|&share| share != 0.0)
        });
    }

    fn extra_mut(&mut self, resource: &Resource) -> &mut Extra {
        let at =
            self.extras.iter().position(|(listed, _)| listed == resource).unwrap_or_else(|| {
                self.extras.push((resource.clone(), Box::default()));
                self.extras.len() - 1
            });
        &mut self.extras[at].1
    }
}
