//! Google's 2011 cluster trace, and the units that its tables share.

mod machines;
mod tasks;

use anyhow::Result;

pub use machines::read_machines;
pub use tasks::read_tasks;

use crate::files::table;
use crate::model::GIB;
use crate::model::time::{Millis, SECOND, from_seconds};

/// The trace counts in fractions of its largest machine, which we take to be this large.
const MILLICORES: f64 = 64_000.0;
const BYTES: f64 = 256.0 * GIB;
/// Time 0 stands for any time before this.
const OPENING: Millis = 600 * SECOND;

/// `None` for the greatest 64-bit number, which stands for any time after the trace.
fn time(text: &str) -> Result<Option<Millis>> {
    let micros = table::amount(text)?;
    (micros < i64::MAX as f64).then(|| Ok(from_seconds(micros / 1e6)?.max(OPENING))).transpose()
}

/// A spreadsheet may have added a decimal place.
fn id(text: &str) -> Result<i64> {
    Ok(table::amount(text)? as i64)
}
