//! Tables as people and spreadsheets save them: any separator, letter case and line ending, with
//! titles, comments and empty rows.

mod dates;
mod layout;
mod numbers;
mod row;

use std::io::{BufRead, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::{ReaderBuilder, Terminator};

pub use dates::{DateOrder, Moment};
pub use layout::{Layout, SEPARATORS, cells, lines, opening_lines, plain_name};
pub use numbers::{amount, number, seconds, whole};
pub use row::{Column, Row};

use super::{Input, end_piece, in_pieces};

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

    pub fn columns(&self) -> impl Iterator<Item = Column> {
        let headings = self.layout.header.iter().cloned().enumerate();
        headings.map(|(index, heading)| Column { index, heading })
    }

    /// The column with one of these plain names, of which the first is its proper one.
    pub fn optional(&self, names: &[&str]) -> Result<Option<Column>> {
        let mut found: Vec<_> =
            self.columns().filter(|it| names.contains(&&*it.plain_name())).collect();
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
        let (ending, mut row) = (layout::line_end(input.head()), Row::new(layout.separator));
        // A row of totals is held back, and is a row like any other if it was not the last.
        let mut total = None;
        let mut offer = |row: &Row| {
            end_piece();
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
        let mut text = in_pieces(input.chain(&coda[..]));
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
