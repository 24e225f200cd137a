//! What lsmos tells people, as tables, JSON and a page.

mod comparison;
mod explanation;
mod page;
mod prices;
mod releases;
mod text;
pub mod tuning;

pub use comparison::Comparison;
pub use prices::price_summary;
pub use releases::Releases;
