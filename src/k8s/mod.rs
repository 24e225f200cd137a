//! The edge: Kubernetes objects into the model, from the API server or from files, and our writes.

pub mod api;
pub mod convert;
pub mod durations;
pub mod facts;
pub mod files;
pub mod policy;
mod snapshot;
pub mod stored;
pub mod wire;

pub use snapshot::Snapshot;
