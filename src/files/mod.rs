//! Files as people save them, whatever they hold.

mod gzip;
mod input;
mod pieces;
mod series;
pub mod table;

pub use input::Input;
pub use pieces::{end_piece, in_pieces};
pub use series::{MOST_SERIES_BYTES, read_series};
