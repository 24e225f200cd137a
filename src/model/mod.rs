//! What scheduling needs to know of nodes, pods, prices and policies, as small comparable values.
//!
//! Invariant: no Kubernetes API types, I/O or clock.

pub mod cloud;
mod duration;
mod fact;
mod feed;
mod gang;
mod history;
mod intern;
mod labels;
mod node;
mod peers;
mod pod;
mod policy;
mod port;
mod price;
mod quantity;
mod queue_order;
mod regions;
mod resources;
mod selector;
mod series;
mod storage;
mod taint;
mod tariff;
pub mod time;
mod timing;
mod tuning;

pub use duration::{parse_duration, write_duration};
pub use fact::{Fact, Kind, Namespace, News, Stated};
pub use feed::{ConfigMapName, Feed, Measure, Origin};
pub use gang::{Gang, PodGroup};
pub use history::{History, PastRun};
pub use intern::Interner;
pub use labels::{Label, Labels, is_label_value, is_subdomain};
pub use node::{Node, NodeClaim};
pub use peers::{Budget, PodTerm, Spread};
pub use pod::{Constraints, Footprint, Lifetime, Owner, OwnerKind, Pod, Uid, Unsupported};
pub use policy::{
    Baseline, DEFAULT_POLICY, FrontMethod, Goal, Guard, LongRun, Objective, Policy, Preset,
    Ranking, Timeline,
};
pub use port::{HostPort, Protocol};
pub use price::{
    Billing, Clock, PriceRule, PriceTerms, Rate, Source, Sticker, UnitPrices, parse_time_zone,
};
pub use quantity::Quantity;
pub use queue_order::{Octaves, Profile, QueueClass};
pub use resources::{GIB, Resource, Resources};
pub use selector::{LabelSelector, NodeTerm, Requirement, Test};
pub use series::Series;
pub use storage::{
    Attachment, Capacity, Claim, CsiDriver, CsiNode, Disk, DiskLock, Mount, StorageClass, Traits,
    Volume,
};
pub use taint::{Effect, Taint, Toleration};
pub use tariff::{Span, Tariff, TimeOfDay, Window};
pub use timing::{Due, Timing, kind_of};
pub use tuning::{Adaptive, Aim, Settings};

/// A name or label. Up to 24 bytes need no allocation.
pub type Text = compact_str::CompactString;
