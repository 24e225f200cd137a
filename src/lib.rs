//! lsmos, a Kubernetes scheduler. `docs/architecture.md` is the map.
//!
//! This library is how the binary is built and tested, and is not a stable interface.

pub mod adaptive;
pub mod catalog;
pub mod cli;
pub mod consolidate;
pub mod engine;
pub mod explain;
pub mod extender;
pub mod files;
pub mod k8s;
pub mod live;
pub mod model;
pub mod pareto;
pub mod recorder;
pub mod report;
pub mod scheduler;
pub mod sim;
mod still;
