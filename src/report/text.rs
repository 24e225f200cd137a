//! Numbers and names, as people read them.

use std::fmt::{self, Display, Formatter, Write};
use std::ops::Range;

use comfy_table::{CellAlignment, Row, Table, presets};

use crate::engine::Figure;
use crate::model::Objective;

/// Text from a file or an annotation, with its control characters made harmless to a terminal.
pub struct Plain<'a>(pub &'a str);

impl Display for Plain<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            if c.is_control() { c.escape_default().fmt(f) } else { f.write_char(c) }
        })
    }
}

/// A table with no rules. The `numeric` columns are set to the right.
pub fn columns(
    headings: impl Into<Row>,
    rows: impl Iterator<Item: Into<Row>>,
    numeric: Range<usize>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(headings).add_rows(rows);
    for (nth, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if numeric.contains(&nth) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// Past a few, the rest are only counted.
pub fn write_notes(f: &mut Formatter, notes: &[String]) -> fmt::Result {
    const MOST: usize = 8;
    notes.iter().take(MOST).try_for_each(|note| writeln!(f, "Note: {}", Plain(note)))?;
    match notes.len().saturating_sub(MOST) {
        0 => Ok(()),
        more => writeln!(f, "{more} more notes are in -o json."),
    }
}

pub fn amount(objective: Objective, value: f32) -> String {
    match unit_of(objective) {
        "%" => format!("{:.1}%", value * 100.0),
        unit => format!("{}{unit}", Figure(value)),
    }
}

pub fn unit_of(objective: Objective) -> &'static str {
    match objective {
        Objective::Cost | Objective::LongRunCost | Objective::Headroom => "",
        Objective::Carbon => " g",
        Objective::CpuLeft => " cores",
        Objective::MemoryLeft => " GiB",
        Objective::CpuLoad | Objective::MemoryLoad => "%",
        Objective::Stranding => " GPUs",
    }
}

/// With its thousands marked, and at least three significant digits.
pub fn number(value: f64) -> String {
    let decimals =
        if value == 0.0 { 0 } else { (2 - value.abs().log10().floor() as i32).clamp(0, 9) };
    let text = format!("{value:.*}", decimals as usize);
    let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
    let groups = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    Vec::from_iter(groups).join(",").replace("-,", "-") + fraction
}

/// Like [`number`], with no zeros after the point.
pub fn short_number(value: f64) -> String {
    let text = number(value);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

pub fn count(count: usize) -> String {
    short_number(count as f64)
}

/// Such as `1 pod` or `1,200 pods`.
pub fn counted(amount: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(amount), if amount == 1 { "" } else { "s" })
}

/// In the largest unit of which there are two.
pub fn duration(seconds: f64) -> String {
    let units = [(86_400.0, "days"), (3600.0, "h"), (60.0, "min")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| seconds >= 2.0 * size).unwrap_or((1.0, "s"));
    format!("{} {unit}", short_number((seconds / size * 10.0).round() / 10.0))
}

pub fn percentage(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}
