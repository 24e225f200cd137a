//! A row's cells, read by column, with errors that name the column.

use anyhow::{Context, Result, anyhow, ensure};
use csv::ByteRecord;

use super::{numbers, plain_name};

#[derive(Clone)]
pub struct Column {
    pub index: usize,
    pub heading: String,
}

impl Column {
    /// Formats number their fields from 1.
    pub fn numbered(number: usize, name: &str) -> Self {
        Self { index: number - 1, heading: format!("field {number} ({name})") }
    }

    pub fn plain_name(&self) -> String {
        plain_name(&self.heading)
    }
}

#[derive(Clone)]
pub struct Row {
    pub(super) cells: ByteRecord,
    pub line: u64,
    /// Where a spreadsheet separates by semicolons, it marks thousands with a point.
    may_group_by_points: bool,
}

impl Row {
    pub(super) fn new(separator: Option<u8>) -> Self {
        Self { cells: ByteRecord::new(), line: 0, may_group_by_points: separator == Some(b';') }
    }

    pub(super) fn is_total(&self) -> bool {
        matches!(self.cells[0].trim_ascii(), b"Total" | b"TOTAL" | b"Grand Total" | b"Sum" | b"SUM")
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// The width, less the empty cells at the end.
    pub fn filled(&self) -> usize {
        let empty = self.cells.iter().rev().take_while(|cell| cell.trim_ascii().is_empty());
        self.width() - empty.count()
    }

    pub fn expect_width(&self, least: usize) -> Result<()> {
        ensure!(self.width() >= least, "expected at least {least} fields, not {}", self.width());
        Ok(())
    }

    /// `None` if there is no such column, or the cell is empty.
    pub fn parse<'r, 'c, T>(
        &'r self,
        column: impl Into<Option<&'c Column>>,
        parse: impl FnOnce(&'r str) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(column) = column.into() else { return Ok(None) };
        let cell = str::from_utf8(self.cells.get(column.index).unwrap_or_default());
        let parsed = match cell.map(str::trim) {
            Ok("" | "NULL" | "null" | "\\N" | "NA" | "N/A" | "n/a") => Ok(None),
            Ok(text) if self.may_group_by_points => {
                numbers::ensure_clear(text, '.').and_then(|()| parse(text)).map(Some)
            }
            Ok(text) => parse(text).map(Some),
            Err(_) => Err(anyhow!("expected text in UTF-8")),
        };
        parsed.with_context(|| column.heading.clone())
    }

    pub fn require<'r, T>(
        &'r self,
        column: &Column,
        parse: impl FnOnce(&'r str) -> Result<T>,
    ) -> Result<T> {
        self.parse(column, parse)?.ok_or_else(|| anyhow!("{}: expected a value", column.heading))
    }
}
