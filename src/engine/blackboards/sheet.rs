//! The numbers that ranking reads, for sixteen nodes or sixteen groups of them.
//!
//! Invariant: no number is negative, so the bits of a float sort as the float does, and one loop
//! finds the range of every field.

use std::ops::{Index, IndexMut};

use crate::engine::cluster::Host;
use crate::engine::forecast::QUANTILES;
use crate::model::time::unix_time;
use crate::model::{GIB, Resource};
use crate::pareto::LANES;

/// Ranking counts CPU in cores and memory in GiB.
pub const CORES_PER_MILLICORE: f64 = 1e-3;
pub const GIB_PER_BYTE: f64 = 1.0 / GIB;
/// The E-PVM cost of a resource doubles this many times between empty and full.
pub const PRESSURE_DOUBLINGS: f32 = 10.0;
/// Stand-in requests can load a node past full. Beyond this, all loads rank alike.
const MAX_LOAD: f32 = 4.0;

/// The place of a number in a row, and of its column in a sheet.
#[derive(Clone, Copy)]
pub struct Field(usize);

/// The fields of CPU or of memory.
#[derive(Clone, Copy)]
pub struct Gauge {
    /// By true requests, in millicores or bytes.
    pub free: Field,
    /// In ranking's units, with stand-ins for missing requests, like the rest.
    pub left: Field,
    /// The share of the node that one unit is.
    pub per_unit: Field,
    pub load: Field,
    /// The E-PVM cost at that load.
    pub pressure: Field,
}

impl Gauge {
    const fn at(first: usize) -> Self {
        Self {
            free: Field(first),
            left: Field(first + 1),
            per_unit: Field(first + 2),
            load: Field(first + 3),
            pressure: Field(first + 4),
        }
    }
}

pub const CPU: Gauge = Gauge::at(0);
pub const MEMORY: Gauge = Gauge::at(5);

impl Field {
    /// The hourly price of keeping the node alive.
    pub const HOLD_PRICE: Self = Self(10);
    /// The hourly price of which a pod pays its share.
    pub const SHARE_PRICE: Self = Self(11);
    pub const KILOWATTS: Self = Self(12);
    /// The share of the node that is free, in the resource of which least is.
    pub const VACANCY: Self = Self(13);
    /// The hours from now for which the node stays alive at least.
    pub const BUSY_FOR: Self = Self(14);
    /// Equally likely times until which it does. These and the next two are Unix seconds.
    pub const BUSY_UNTIL: [Self; QUANTILES] = [Self(15), Self(16), Self(17), Self(18)];
    pub const CREATED: Self = Self(19);
    /// Of its latest job.
    pub const NEWEST_START: Self = Self(20);
    pub const NEWEST_COHORT: Self = Self(21);
    /// Only a node with accelerators has the fields from here on.
    pub const ACCELERATORS: Self = Self(22);
    /// The share of them that is free.
    pub const ACCELERATORS_FREE: Self = Self(23);

    /// How many of its nth kind of accelerator are free.
    pub const fn free_of_kind(nth: usize) -> Self {
        Self(24 + 2 * nth)
    }

    /// The share of that kind that one is.
    pub const fn per_unit_of_kind(nth: usize) -> Self {
        Self(25 + 2 * nth)
    }

    pub(super) const fn count(kinds: usize) -> usize {
        if kinds == 0 { Self::ACCELERATORS.0 } else { Self::free_of_kind(kinds).0 }
    }
}

/// One field of each lane.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Column(pub [u32; LANES]);

impl Index<Field> for [Column] {
    type Output = Column;

    #[inline(always)]
    fn index(&self, field: Field) -> &Column {
        &self[field.0]
    }
}

/// Every field of one node.
#[derive(Default)]
pub(super) struct Row(pub Vec<u32>);

impl Index<Field> for Row {
    type Output = u32;

    fn index(&self, field: Field) -> &u32 {
        &self.0[field.0]
    }
}

impl IndexMut<Field> for Row {
    fn index_mut(&mut self, field: Field) -> &mut u32 {
        &mut self.0[field.0]
    }
}

impl Row {
    pub fn read(&mut self, host: &Host, kinds: &[Resource]) {
        let (size, usage, rate) = (&host.node.allocatable, &host.usage, &host.rate);
        let used = &usage.requested;
        self.0.resize(Field::count(kinds.len()), 0);
        self.gauge(CPU, [size.cpu, used.cpu, usage.ranked_cpu], CORES_PER_MILLICORE);
        self.gauge(MEMORY, [size.memory, used.memory, usage.ranked_memory], GIB_PER_BYTE);

        self.set(Field::HOLD_PRICE, rate.hold_hourly() as f32);
        self.set(Field::SHARE_PRICE, host.share_price() as f32);
        self.set(Field::KILOWATTS, rate.kilowatts as f32);
        self.set(Field::VACANCY, (1.0 - host.load()) as f32);

        let outlook = &host.jobs.outlook;
        self.set(Field::BUSY_FOR, host.busy_for());
        Field::BUSY_UNTIL.into_iter().zip(outlook.last_ends).for_each(|(it, end)| self[it] = end);
        self[Field::CREATED] = host.node.created.map_or(0, unix_time);
        (self[Field::NEWEST_START], self[Field::NEWEST_COHORT]) = outlook.newest();

        if !kinds.is_empty() {
            let free_share = |kind| 1.0 - used.get(kind) as f32 / size.get(kind) as f32;
            self.set(Field::ACCELERATORS, size.accelerator_count() as f32);
            self.set(Field::ACCELERATORS_FREE, kinds.iter().map(free_share).fold(1.0, f32::min));
        }
        for (nth, kind) in kinds.iter().enumerate() {
            self.set(Field::free_of_kind(nth), (size.get(kind) - used.get(kind)) as f32);
            self.set(Field::per_unit_of_kind(nth), (size.get(kind) as f32).recip());
        }
    }

    fn gauge(&mut self, gauge: Gauge, [allocatable, requested, ranked]: [i64; 3], unit: f64) {
        let size = allocatable.max(1) as f64;
        let load = ((ranked as f64 / size) as f32).min(MAX_LOAD);
        self.set(gauge.free, (allocatable - requested) as f32);
        self.set(gauge.left, ((allocatable - ranked) as f64 * unit) as f32);
        self.set(gauge.per_unit, (size * unit).recip() as f32);
        self.set(gauge.load, load);
        self.set(gauge.pressure, (PRESSURE_DOUBLINGS * load).exp2());
    }

    /// No objective tells an overfull node from a full one.
    fn set(&mut self, field: Field, value: f32) {
        self[field] = if value > 0.0 { value.to_bits() } else { 0 };
    }
}
