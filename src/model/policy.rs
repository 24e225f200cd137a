//! A scheduling policy, once it has been validated.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Adaptive, Feed, PriceRule, QueueClass, Resource, Resources, Text};

/// The policy of pods that name none, and the only one whose prices count.
pub const DEFAULT_POLICY: &str = "default";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy {
    pub ranking: Ranking,
    /// Whether listed objectives give way to `headroom` where those of the `cost` preset do.
    pub headroom_fallback: bool,
    pub long_run: LongRun,
    pub queue_order: Vec<QueueClass>,
    pub front: FrontMethod,
    pub prices: Vec<PriceRule>,
    pub timeline: Option<Timeline>,
    pub disabled_guards: Vec<Guard>,
    /// The seconds that a held pod allows for a node to boot, if not the usual.
    pub boot_time: Option<u32>,
    pub adaptive: Option<Adaptive>,
    /// Since when it has had tuned settings in place of its own.
    pub tuned: Option<Timestamp>,
    /// Its metadata and spec in JSON, so that it can be printed again with all that it says.
    pub manifest: Option<Arc<str>>,
}

impl Policy {
    pub fn feeds(&self) -> impl Iterator<Item = &Feed> {
        self.prices.iter().flat_map(PriceRule::feeds)
    }

    pub fn feeds_mut(&mut self) -> impl Iterator<Item = &mut Feed> {
        self.prices.iter_mut().flat_map(PriceRule::feeds_mut)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ranking {
    Preset(Preset),
    Listed(Vec<Goal>),
    /// Only in a replay. It has no guards and no front.
    Baseline(Baseline),
}

/// Another scheduler's way to rank nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Baseline {
    LeastAllocated,
    MostAllocated,
    PrepaidFirst,
    FirstFit,
    /// Groups a backlog as the job-grouping paper does.
    BigAndSmall,
}

impl Ranking {
    /// As written. For some pods the engine has others.
    pub fn goals(&self) -> &[Goal] {
        match self {
            Self::Preset(preset) => preset.goals(),
            Self::Listed(goals) => goals,
            Self::Baseline(_) => &[],
        }
    }
}

impl Default for Ranking {
    fn default() -> Self {
        Self::Preset(Preset::Cost)
    }
}

/// The weights within `longRunCost`, each from 0 to 1. The two tolls are parts of the cheapest
/// node's price, so together they never outweigh a whole node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LongRun {
    /// A job that is sure of its end pays for room that lasts much longer, which a longer job could have had.
    pub overhang: f32,
    /// One that is unsure pays for a young node, which came with a peak and should go with it.
    pub youth: f32,
    /// How much more it costs to keep a full node alive than one with room.
    pub vacancy: f32,
}

impl Default for LongRun {
    fn default() -> Self {
        Self { overhang: 0.3, youth: 0.1, vacancy: 1.0 }
    }
}

/// An objective, and its say in the pick.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Goal {
    pub objective: Objective,
    /// How far above the best value a node may be, as a fraction of that value.
    pub within: Option<f32>,
    pub weight: f32,
}

impl Goal {
    pub fn has_say(&self) -> bool {
        self.weight > 0.0 || self.within.is_some()
    }

    pub const fn of(objective: Objective) -> Self {
        Self { objective, within: None, weight: 1.0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Objective {
    Cost,
    LongRunCost,
    Carbon,
    CpuLeft,
    MemoryLeft,
    CpuLoad,
    MemoryLoad,
    Stranding,
    Headroom,
}

impl Objective {
    pub fn packs(self) -> bool {
        matches!(self, Self::CpuLeft | Self::MemoryLeft)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Preset {
    Cost,
    Balanced,
    Headroom,
    Carbon,
}

impl Preset {
    /// What the `cost` preset ranks a job on. `cost` is there to be shown, and has no say.
    pub const COST_OF_A_JOB: [Goal; 5] = [
        Goal { weight: 0.0, ..Goal::of(Objective::Cost) },
        Goal { within: Some(0.01), ..Goal::of(Objective::LongRunCost) },
        Goal::of(Objective::Stranding),
        Goal::of(Objective::CpuLeft),
        Goal::of(Objective::MemoryLeft),
    ];

    pub fn goals(self) -> &'static [Goal] {
        use Objective::*;
        const COST: [Goal; 4] = [
            Goal { within: Some(0.02), ..Goal::of(Cost) },
            Goal::of(Stranding),
            Goal::of(CpuLeft),
            Goal::of(MemoryLeft),
        ];
        const BALANCED: [Goal; 3] = [Goal::of(Cost), Goal::of(CpuLoad), Goal::of(MemoryLoad)];
        const HEADROOM: [Goal; 1] = [Goal::of(Headroom)];
        const CARBON: [Goal; 4] = [
            Goal { within: Some(0.005), ..Goal::of(Carbon) },
            Goal::of(Cost),
            Goal::of(CpuLeft),
            Goal::of(MemoryLeft),
        ];
        match self {
            Self::Carbon => &CARBON,
            Self::Cost => &COST,
            Self::Balanced => &BALANCED,
            Self::Headroom => &HEADROOM,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FrontMethod {
    #[default]
    Lsh,
    KMeans,
    Kung,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Guard {
    Health,
    Preference,
    Accelerator,
    Spread,
    Spot,
    Home,
}

impl Guard {
    pub const IN_ORDER: [Self; 6] =
        [Self::Health, Self::Preference, Self::Accelerator, Self::Spread, Self::Spot, Self::Home];
}

/// Bimal and Kumar's TimeLine rule: small work stays home, and large jobs follow the night.
#[derive(Clone, Debug, PartialEq)]
pub struct Timeline {
    pub home_region: Option<Text>,
    pub threshold: Vec<(Resource, i64)>,
}

impl Timeline {
    pub fn is_under_threshold(&self, requests: &Resources) -> bool {
        self.threshold.iter().all(|(resource, limit)| requests.get(resource) < *limit)
    }
}

/// Shows a value by the name that it has in a policy.
macro_rules! display_as_written {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}
display_as_written!(Baseline, Objective, Preset, Guard, super::Aim, super::Billing);
