//! Tells a file's format from its first lines.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::trace::{recording, sheet};
use crate::files::Input;
use crate::files::table::{self, Layout, Row, Table};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Recording,
    Manifests,
    Sheet,
    /// The Standard Workload Format, or the Grid Workloads Format, which extends it.
    BatchLog,
    GoogleTasks,
    GoogleMachines,
    AlibabaPods,
    AlibabaNodes,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Recording => "recording",
            Self::Manifests => "manifests",
            Self::Sheet => "CSV",
            Self::BatchLog => "batch log",
            Self::GoogleTasks => "Google 2011 tasks",
            Self::GoogleMachines => "Google 2011 machines",
            Self::AlibabaPods => "Alibaba 2023 pods",
            Self::AlibabaNodes => "Alibaba 2023 nodes",
        })
    }
}

pub struct Opened {
    pub input: Input,
    layout: Layout,
}

impl Opened {
    /// The files, which must be of one format. There is at least one.
    pub fn all(paths: &[PathBuf]) -> Result<(Format, Vec<Self>)> {
        let (mut first, mut files) = (None, Vec::new());
        for path in paths {
            let mut input = Input::open(path, Input::LARGE)?;
            let (format, layout) =
                detect(&mut input).with_context(|| path.display().to_string())?;
            let first = *first.get_or_insert(format);
            ensure!(
                first == format,
                "{}: expected {first} like the file before, not {format}",
                path.display()
            );
            files.push(Self { input, layout });
        }
        Ok((first.context("no file")?, files))
    }

    /// `columns` finds in the table what `visit` needs for each of its rows.
    pub fn each_row<C>(
        self,
        columns: impl FnOnce(&Table) -> Result<C>,
        mut visit: impl FnMut(&C, &Row) -> Result<()>,
    ) -> Result<()> {
        self.input.read_with(|input| {
            let table = Table::new(input, self.layout);
            let columns =
                columns(&table).with_context(|| format!("line {}", table.header_line()))?;
            table.each_row(|row| visit(&columns, row))
        })
    }
}

/// Without its folders, which a report should not give away.
pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

fn detect(input: &mut Input) -> Result<(Format, Layout)> {
    let head = String::from_utf8_lossy(input.head()).into_owned();
    let lines = || table::opening_lines(&head);
    if lines().any(|(line, _)| recording::is_header(line)) {
        return Ok((Format::Recording, Layout::default()));
    }
    if lines().any(|(line, _)| starts_manifest(line)) {
        return Ok((Format::Manifests, Layout::default()));
    }
    let mut lacking = None;
    for (line, number) in lines() {
        for separator in table::SEPARATORS {
            let cells = table::cells(line, separator);
            let names: Vec<_> = cells.iter().map(|cell| table::plain_name(cell)).collect();
            if let Some(format) = by_header(&names) {
                return Ok((format, Layout::with_header(separator, number, cells)));
            }
            if let Some(format) = by_values(&cells, separator.is_some())? {
                // In these logs, tabs and spaces are the same.
                let separator = separator.filter(|&it| it != b'\t' || format != Format::BatchLog);
                // A broken first row is no title.
                let starts_as_row =
                    |line| table::cells(line, separator).first().is_some_and(|it| is_number(it));
                let first =
                    lines().find(|&(line, _)| starts_as_row(line)).map_or(number, |(_, it)| it);
                return Ok((format, Layout::bare(separator, first)));
            }
            if separator.is_some() && sheet::known_columns(&names) >= 2 {
                lacking = Some(Layout::with_header(separator, number, cells));
            }
        }
    }
    // The reader of the likeliest format can best say what is wrong.
    if ["apiVersion", "kind", "metadata", "pools"].iter().any(|word| head.contains(word)) {
        return Ok((Format::Manifests, Layout::default()));
    } else if let Some(layout) = lacking {
        return Ok((Format::Sheet, layout));
    }
    // A file that cannot be unzipped says so here.
    input.take(head.len() as u64 + 1).read_to_end(&mut Vec::new())?;
    let Some((line, number)) = lines().next() else { bail!("there is nothing in this file") };
    if line.split_whitespace().take(2).filter(|cell| is_number(cell)).count() == 2 {
        return Ok((Format::BatchLog, Layout::bare(None, number)));
    }
    bail!(
        "line {number}: expected a recording, manifests, a header such as name,submitted,duration,cpu,memory, \
         or a row of an SWF, GWF, Google 2011 or Alibaba 2023 trace"
    )
}

fn starts_manifest(line: &str) -> bool {
    let key = line.split_once(':').map(|(key, _)| key.trim_matches(|c: char| !c.is_alphabetic()));
    matches!(key, Some("apiVersion" | "kind" | "items" | "metadata"))
}

fn by_header(names: &[String]) -> Option<Format> {
    let has = |wanted: &[&str]| wanted.iter().all(|wanted| names.iter().any(|name| name == wanted));
    if has(&["jobid", "submittime", "nprocs"]) {
        Some(Format::BatchLog)
    } else if has(&["sn", "cpumilli"]) {
        Some(Format::AlibabaNodes)
    } else if has(&["numgpu", "gpumilli"]) {
        Some(Format::AlibabaPods)
    } else {
        sheet::is_header(names).then_some(Format::Sheet)
    }
}

/// For the formats that have no header.
fn by_values(cells: &[String], is_separated: bool) -> Result<Option<Format>> {
    let is_number_at = |nth: usize| cells.get(nth).is_some_and(|cell| is_number(cell));
    let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
    Ok(match filled {
        _ if !is_number_at(0) || !is_number_at(2) => None,
        14.. => Some(Format::BatchLog),
        _ if !is_separated => None,
        9.. => Some(Format::GoogleTasks),
        8 if !is_number_at(4) => {
            bail!("these are Google's job events, which have no requests; replay task_events")
        }
        ..=6 if cells.len() >= 6 && !is_number_at(3) => Some(Format::GoogleMachines),
        _ => None,
    })
}

fn is_number(cell: &str) -> bool {
    table::number(cell).is_ok()
}
