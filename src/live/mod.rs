//! What the scheduler and the extender share: a view of the cluster, a server, and a way to stop.

pub mod admin;
mod alerts;
mod listing;
pub mod metrics;
mod policies;
mod series;
pub mod server;
mod stamp;
mod stop;
mod store;
mod tuning;
mod view;
mod watches;

use std::path::PathBuf;

pub use listing::Listing;
pub use policies::{PolicySources, Verdict};
pub use stop::Stop;
pub use view::{Notice, View};
pub use watches::{Sighting, Watches};

use crate::engine::Agents;
use crate::k8s::api::Access;
use crate::model::LabelSelector;

pub struct Options {
    pub access: Access,
    pub scheduler_name: String,
    pub policy_file: Option<PathBuf>,
    pub agents: Agents,
    pub territory: LabelSelector,
}
