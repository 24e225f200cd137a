//! Tables as people and spreadsheets save them: any separator, letter case and line ending, with
//! titles, comments and empty rows.

mod dates;
mod numbers;

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::{ByteRecord, ReaderBuilder, Terminator};

pub use dates::{DateOrder, Moment};
pub use numbers::number;

use super::time::{self, Millis};
use crate::k8s::files::Input;

/// In the order in which to try them. `None` is any run of spaces.
pub const SEPARATORS: [Option<u8>; 5] = [Some(b'\t'), Some(b';'), Some(b','), Some(b'|'), None];

#[derive(Default)]
pub struct Layout {
    separator: Option<u8>,
    header: Vec<String>,
    /// The header's line, or that of the first row if there is none.
    first_line: u64,
}

impl Layout {
    pub fn with_header(separator: Option<u8>, first_line: u64, header: Vec<String>) -> Self {
        Self { separator, header, first_line }
    }

    pub fn bare(separator: Option<u8>, first_line: u64) -> Self {
        Self::with_header(separator, first_line, Vec::new())
    }
}

pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(char::from(line_end(text.as_bytes())))
}

/// Excel for the Mac can still end its lines with a carriage return alone.
fn line_end(text: &[u8]) -> u8 {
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

#[derive(Clone)]
pub struct Column {
    pub index: usize,
    heading: String,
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

pub struct Table<'a> {
    input: &'a mut Input,
    layout: Layout,
}

impl<'a> Table<'a> {
    pub fn new(input: &'a mut Input, layout: Layout) -> Self {
        Self { input, layout }
    }

    pub fn header_line(&self) -> u64 {
        self.layout.first_line
    }

    pub fn headings(&self) -> &[String] {
        &self.layout.header
    }

    /// The text at the top of the file.
    pub fn head(&self) -> &[u8] {
        self.input.head()
    }

    /// The column with one of these plain names, of which the first is its proper one.
    pub fn optional(&self, names: &[&str]) -> Result<Option<Column>> {
        let headings = self.layout.header.iter().cloned().enumerate();
        let columns = headings.map(|(index, heading)| Column { index, heading });
        let mut found: Vec<_> = columns.filter(|it| names.contains(&&*it.plain_name())).collect();
        if found.iter().any(|it| it.plain_name() == names[0]) {
            found.retain(|it| it.plain_name() == names[0]);
        }
        if let [one, other, ..] = &found[..] {
            bail!(
                "both {:?} and {:?} could be the column {}; rename one",
                one.heading,
                other.heading,
                names[0]
            );
        }
        Ok(found.pop())
    }

    pub fn column(&self, names: &[&str]) -> Result<Column> {
        self.optional(names)?.ok_or_else(|| anyhow!("expected a column named {}", names[0]))
    }

    pub fn each_row(self, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let Self { input, layout } = self;
        let (ending, mut row) = (
            line_end(input.head()),
            Row {
                cells: ByteRecord::new(),
                line: 0,
                may_group_by_points: layout.separator == Some(b';'),
            },
        );
        // A row of totals is held back, and is a row like any other if it was not the last.
        let mut total = None;
        let mut offer = |row: &Row| {
            if !layout.holds_data(row) {
                return Ok(());
            }
            let earlier = std::mem::replace(&mut total, row.is_total().then(|| row.clone()));
            earlier.iter().chain(total.is_none().then_some(row)).try_for_each(|row| {
                layout
                    .check_width(row)
                    .and_then(|()| visit(row))
                    .with_context(|| format!("line {}", row.line))
            })
        };
        // It ends the last line, and reads as an empty one unless an open quote swallows it.
        let coda = [ending, b'\x0c'];
        let mut text = BufReader::with_capacity(1 << 16, input.chain(&coda[..]));
        // Titles are skipped as lines, since one may hold a stray quote.
        for _ in 1..layout.first_line {
            text.skip_until(ending)?;
            row.line += 1;
        }
        let after = |row: &Row| format!("after line {}", row.line);

        let Some(separator) = layout.separator else {
            let mut line = Vec::new();
            while text.read_until(ending, &mut line).with_context(|| after(&row))? > 0 {
                row.line += 1;
                row.cells.clear();
                row.cells
                    .extend(line.split(u8::is_ascii_whitespace).filter(|cell| !cell.is_empty()));
                offer(&row)?;
                line.clear();
            }
            return Ok(());
        };
        let mut reader = ReaderBuilder::new();
        reader
            .has_headers(false)
            .flexible(true)
            .delimiter(separator)
            .terminator(Terminator::Any(ending));
        let (mut reader, titles) = (reader.from_reader(text), row.line);
        while reader.read_byte_record(&mut row.cells).with_context(|| after(&row))? {
            let line_feeds =
                row.cells.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
            let is_closed = !row.cells.as_slice().ends_with(&coda);
            row.line = (titles + reader.position().line() - line_feeds - u64::from(is_closed))
                .max(row.line + 1);
            ensure!(is_closed, "line {}: expected a closing quote", row.line);
            offer(&row)?;
        }
        Ok(())
    }
}

impl Layout {
    fn holds_data(&self, row: &Row) -> bool {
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

    fn check_width(&self, row: &Row) -> Result<()> {
        let (width, filled) = (self.header.len(), row.filled());
        ensure!(
            width == 0 || filled <= width || self.separator.is_none(),
            "expected {width} cells like the header, not {filled}; put a cell that holds the separator in quotes"
        );
        Ok(())
    }
}

#[derive(Clone)]
pub struct Row {
    cells: ByteRecord,
    pub line: u64,
    /// Where a spreadsheet separates by semicolons, it marks thousands with a point.
    may_group_by_points: bool,
}

impl Row {
    fn is_total(&self) -> bool {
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

/// A number that is not negative.
pub fn amount(text: &str) -> Result<f64> {
    let number = number(text)?;
    ensure!(number >= 0.0, "expected 0 or more, not {text}");
    Ok(number)
}

pub fn whole(text: &str) -> Result<i32> {
    let number = number(text)?;
    ensure!(number == f64::from(number as i32), "expected a whole number, not {text}");
    Ok(number as i32)
}

pub fn seconds(text: &str) -> Result<Millis> {
    time::from_seconds(number(text)?)
}
