//! What lsmos tells people, as tables, JSON and a page.

mod comparison;
mod explain;
mod text;

pub use comparison::Comparison;
pub use explain::explain;
