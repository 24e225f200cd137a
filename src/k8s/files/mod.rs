//! Cluster dumps, manifests and policy files.

mod admission;
mod defaults;
mod documents;
mod dump;
mod policies;
mod spelling;
mod workloads;

pub use dump::{Reader, read_cluster};
pub use policies::read_policies;
pub use workloads::{Maker, Manifests, Workload, read_manifests};
