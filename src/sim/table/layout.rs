//! How a table is laid out, and which of its lines hold data.

use anyhow::{Result, ensure};
use csv::ReaderBuilder;

use super::Row;

/// In the order in which to try them. `None` is any run of spaces.
pub const SEPARATORS: [Option<u8>; 5] = [Some(b'\t'), Some(b';'), Some(b','), Some(b'|'), None];

#[derive(Default)]
pub struct Layout {
    pub(super) separator: Option<u8>,
    pub(super) header: Vec<String>,
    /// The header's line, or that of the first row if there is none.
    pub(super) first_line: u64,
}

impl Layout {
    pub fn with_header(separator: Option<u8>, first_line: u64, header: Vec<String>) -> Self {
        Self { separator, header, first_line }
    }

    pub fn bare(separator: Option<u8>, first_line: u64) -> Self {
        Self::with_header(separator, first_line, Vec::new())
    }

    pub(super) fn holds_data(&self, row: &Row) -> bool {
        let mut cells = row.cells.iter().map(<[u8]>::trim_ascii);
        let Some(first) = cells.clone().next() else { return false };
        if self.header.is_empty() {
            // Where `;` also separates, a comment's first cell is empty.
            let is_comment = matches!(first.first(), Some(b';' | b'#'))
                || first.is_empty()
                    && self.separator == Some(b';')
                    && row.cells.iter().nth(2).is_none_or(|it| it.trim_ascii().is_empty());
            return !is_comment && cells.any(|cell| !cell.is_empty());
        }
        // Exports that were joined repeat their header.
        let is_header = cells.clone().eq(self.header.iter().map(String::as_bytes))
            || row.line == self.first_line;
        let is_comment = first.starts_with(b"#") && cells.clone().skip(1).all(<[u8]>::is_empty);
        !is_header && !is_comment && cells.any(|cell| !cell.is_empty())
    }

    pub(super) fn check_width(&self, row: &Row) -> Result<()> {
        let (width, filled) = (self.header.len(), row.filled());
        ensure!(
            width == 0 || filled <= width || self.separator.is_none(),
            "expected {width} cells like the header, not {filled}; put a cell that holds the separator in quotes"
        );
        Ok(())
    }
}

pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(char::from(line_end(text.as_bytes())))
}

/// Excel for the Mac can still end its lines with a carriage return alone.
pub fn line_end(text: &[u8]) -> u8 {
    if text.contains(&b'\n') { b'\n' } else { b'\r' }
}

/// Whether a line is empty, or a comment of the kind that logs start with.
pub fn is_aside(line: &str) -> bool {
    let line = line.trim().trim_start_matches('"');
    line.starts_with("; ")
        || line.starts_with('#') && !line.contains(',')
        || !line.contains(char::is_alphanumeric)
}

pub fn cells(line: &str, separator: Option<u8>) -> Vec<String> {
    let Some(separator) = separator else {
        return line.split_whitespace().map(String::from).collect();
    };
    let mut reader =
        ReaderBuilder::new().has_headers(false).delimiter(separator).from_reader(line.as_bytes());
    let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
    record.iter().map(|cell| cell.trim().into()).collect()
}

/// `Run time (s)` is `runtimes`.
pub fn plain_name(heading: &str) -> String {
    heading.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
