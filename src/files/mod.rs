//! Files as people save them, whatever they hold.

mod input;
mod series;
pub mod table;

pub use input::Input;
pub use series::{MOST_SERIES_BYTES, read_series};
