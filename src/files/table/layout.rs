//! How a table is laid out, and which of its lines hold data.

use anyhow::{Result, ensure};
use csv::ReaderBuilder;

use super::Row;

/// In the order in which to try them. `None` is any run of spaces.
pub const SEPARATORS: [Option<u8>; 5] = [Some(b'\t'), Some(b';'), Some(b','), Some(b'|'), None];

/// How many lines, comments and empty ones aside, may come before a table.
const MOST_TITLES: usize = 30;

#[derive(Default)]
pub struct Layout {
    pub(super) separator: Option<u8>,
    pub(super) header: Vec<String>,
    /// The header's line, or that of the first row if there is none.
    pub(super) first_line: u64,
    may_spill: bool,
}

impl Layout {
    pub fn with_header(separator: Option<u8>, first_line: u64, header: Vec<String>) -> Self {
        Self { separator, header, first_line, may_spill: false }
    }

    /// By the first line whose plain names are a header's.
    pub fn by_header(head: &[u8], is_header: impl Fn(&[String]) -> bool) -> Option<Self> {
        Self::find(head, |cells| is_header(&Vec::from_iter(cells.iter().map(|it| plain_name(it)))))
    }

    /// By the first line whose cells are a row's, for a table with no header.
    pub fn by_row(head: &[u8], is_row: impl Fn(&[String]) -> bool) -> Option<Self> {
        let filled = |cells: &[String]| {
            cells.iter().rposition(|it| !it.is_empty()).map_or(0, |last| last + 1)
        };
        Self::find(head, |cells| is_row(&cells[..filled(cells)]))
            .map(|it| Self::bare(it.separator, it.first_line))
    }

    fn find(head: &[u8], is_wanted: impl Fn(&[String]) -> bool) -> Option<Self> {
        opening_lines(&String::from_utf8_lossy(head)).find_map(|(line, number)| {
            let separators = SEPARATORS.into_iter().filter(Option::is_some);
            let mut layouts = separators.map(|it| Self::with_header(it, number, cells(line, it)));
            layouts.find(|layout| is_wanted(&layout.header))
        })
    }

    /// Lets a last column of this plain name hold the separator without quotes.
    pub fn spilling(mut self, last: &str) -> Self {
        let mut names = self.header.iter().map(|it| plain_name(it)).filter(|it| !it.is_empty());
        self.may_spill = names.next_back().is_some_and(|name| name == last);
        self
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
            width == 0 || filled <= width || self.separator.is_none() || self.may_spill,
            "expected {width} cells like the header, not {filled}; put a cell that holds the separator in quotes"
        );
        Ok(())
    }
}

pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(char::from(line_end(text.as_bytes())))
}

/// The lines at the top that could begin a table, each with its number.
pub fn opening_lines(text: &str) -> impl Iterator<Item = (&str, u64)> {
    lines(text).zip(1..).filter(|(line, _)| !is_aside(line)).take(MOST_TITLES)
}

/// Excel for the Mac can still end its lines with a carriage return alone.
pub fn line_end(text: &[u8]) -> u8 {
    if text.contains(&b'\n') { b'\n' } else { b'\r' }
}

/// Whether a line is empty, or a comment of the kind that logs start with.
fn is_aside(line: &str) -> bool {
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
