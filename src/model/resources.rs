//! Amounts of every resource: what a pod asks for, or a node offers.

use std::fmt;

use super::{Quantity, Text, cloud};

pub const GIB: f64 = (1u64 << 30) as f64;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    /// Places for pods. Every pod asks for one.
    Pods,
    Cpu,
    Memory,
    Other(Text),
}

impl Resource {
    pub fn named(name: &str) -> Self {
        match name {
            "pods" => Self::Pods,
            "cpu" => Self::Cpu,
            "memory" => Self::Memory,
            other => Self::Other(other.into()),
        }
    }

    /// Whether a container could ask for a resource of this name.
    pub fn can_be_requested(name: &str) -> bool {
        matches!(name, "cpu" | "memory" | "ephemeral-storage")
            || name.starts_with("hugepages-")
            || name.contains('/')
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Pods => "pods",
            Self::Cpu => "cpu",
            Self::Memory => "memory",
            Self::Other(name) => name,
        }
    }

    /// Millicores of CPU, and whole units of anything else, rounded up.
    pub fn amount_of(&self, quantity: Quantity) -> i64 {
        if *self == Self::Cpu { quantity.thousandths() } else { quantity.units() }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A resource that is not listed has the amount 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resources {
    pub pods: i64,
    /// Millicores.
    pub cpu: i64,
    /// Bytes.
    pub memory: i64,
    /// Sorted, and none is 0.
    others: Vec<(Resource, i64)>,
}

impl Resources {
    #[inline]
    pub fn get(&self, resource: &Resource) -> i64 {
        match resource {
            Resource::Pods => self.pods,
            Resource::Cpu => self.cpu,
            Resource::Memory => self.memory,
            Resource::Other(_) => {
                self.others().find(|(listed, _)| *listed == resource).map_or(0, |(_, it)| it)
            }
        }
    }

    /// The resources whose amount is not 0.
    pub fn iter(&self) -> impl Iterator<Item = (&Resource, i64)> {
        [(&Resource::Pods, self.pods), (&Resource::Cpu, self.cpu), (&Resource::Memory, self.memory)]
            .into_iter()
            .filter(|&(_, amount)| amount != 0)
            .chain(self.others())
    }

    /// All but pods, CPU and memory.
    pub fn others(&self) -> impl Iterator<Item = (&Resource, i64)> {
        self.others.iter().map(|(resource, amount)| (resource, *amount))
    }

    pub fn accelerators(&self) -> impl Iterator<Item = (&Resource, i64)> {
        self.others().filter(|(resource, _)| cloud::is_accelerator(resource.name()))
    }

    /// The least of the accelerator amounts, since some plugins also list each device in shares.
    pub fn accelerator_count(&self) -> i64 {
        self.accelerators().map(|(_, amount)| amount).min().unwrap_or(0)
    }

    /// Like that, but a resource that counts thousandths of a device is turned into whole ones.
    pub fn devices(&self) -> f64 {
        let each = self.accelerators().map(|(resource, amount)| {
            amount as f64 / if resource.name().ends_with("milli") { 1000.0 } else { 1.0 }
        });
        each.reduce(f64::min).unwrap_or(0.0)
    }

    pub fn add(&mut self, resource: &Resource, amount: i64) {
        let total = match resource {
            _ if amount == 0 => return,
            Resource::Pods => &mut self.pods,
            Resource::Cpu => &mut self.cpu,
            Resource::Memory => &mut self.memory,
            Resource::Other(_) => match self.others.binary_search_by(|(r, _)| r.cmp(resource)) {
                Ok(at) => &mut self.others[at].1,
                Err(at) => return self.others.insert(at, (resource.clone(), amount)),
            },
        };
        *total = total.saturating_add(amount);
    }

    /// Makes the resource's amount at least this.
    pub fn raise(&mut self, resource: &Resource, least: i64) {
        self.add(resource, (least - self.get(resource)).max(0));
    }

    pub fn add_all(&mut self, other: &Self) {
        self.pods = self.pods.saturating_add(other.pods);
        self.cpu = self.cpu.saturating_add(other.cpu);
        self.memory = self.memory.saturating_add(other.memory);
        other.others().for_each(|(resource, amount)| self.add(resource, amount));
    }

    /// `other` must have been added.
    pub fn subtract_all(&mut self, other: &Self) {
        (self.pods, self.cpu, self.memory) =
            (self.pods - other.pods, self.cpu - other.cpu, self.memory - other.memory);
        self.others.retain_mut(|(resource, amount)| {
            *amount -= other.get(resource);
            *amount != 0
        });
    }

    /// How many times `each` goes into what `used` leaves of this.
    pub fn holds(&self, each: &Self, used: &Self) -> usize {
        let times = each.iter().map(|(it, amount)| (self.get(it) - used.get(it)).max(0) / amount);
        times.min().map_or(usize::MAX, |times| times as usize)
    }

    /// The greatest of its shares of the CPU, memory and accelerators of `size`.
    pub fn share_of(&self, size: &Self) -> f64 {
        let amounts = [(&Resource::Cpu, size.cpu), (&Resource::Memory, size.memory)];
        let amounts = amounts.into_iter().chain(size.accelerators()).filter(|&(_, it)| it > 0);
        amounts.map(|(it, size)| self.get(it) as f64 / size as f64).fold(0.0, f64::max)
    }

    /// Whether this has more of some resource than `other`.
    pub fn exceeds(&self, other: &Self) -> bool {
        self.iter().any(|(resource, amount)| amount > other.get(resource))
    }
}

impl FromIterator<(Resource, i64)> for Resources {
    fn from_iter<I: IntoIterator<Item = (Resource, i64)>>(amounts: I) -> Self {
        let mut resources = Self::default();
        amounts.into_iter().for_each(|(resource, amount)| resources.add(&resource, amount));
        resources.others.shrink_to_fit();
        resources
    }
}
