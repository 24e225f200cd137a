//! What lsmos tells people, as tables, JSON and a page.

mod comparison;
mod explain;
mod page;
mod prices;
mod releases;
mod text;
pub mod tuning;

pub use comparison::Comparison;
pub use explain::{explain, learner_of};
pub use prices::price_summary;
pub use releases::Releases;
