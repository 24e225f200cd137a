//! Batch logs: the Standard Workload Format, the Grid Workloads Format, and OpenDC's short form of it.

use anyhow::Result;
use compact_str::format_compact;
use jiff::Timestamp;

use super::{Builder, Life, Sketch, Task};
use crate::files::table::{self, Column, Row, Table};
use crate::model::time::{self, Calendar, Millis};
use crate::sim::format::Opened;

const SWF_FIELDS: usize = 18;
/// Alea's logs have three more, and count a job's memory in bytes.
const ALEA_FIELDS: usize = 21;

struct Columns {
    job: Column,
    submitted: Column,
    run_time: Column,
    processors: Column,
    requested_processors: Option<Column>,
    /// In KB for each processor.
    requested_memory: Option<Column>,
    requested_time: Option<Column>,
    /// The user and the executable.
    kind: [Option<Column>; 2],
    width: usize,
    /// The Unix time of the log's 0.
    start: Option<Millis>,
}

impl Columns {
    fn of(table: &Table) -> Result<Self> {
        let start = start_time(&String::from_utf8_lossy(table.head()));
        if table.headings().is_empty() {
            return Ok(Self {
                job: Column::numbered(1, "job number"),
                submitted: Column::numbered(2, "submit time"),
                run_time: Column::numbered(4, "run time"),
                processors: Column::numbered(5, "processors"),
                requested_processors: Some(Column::numbered(8, "requested processors")),
                requested_memory: Some(Column::numbered(10, "requested memory")),
                requested_time: Some(Column::numbered(9, "requested time")),
                kind: [(12, "user"), (14, "executable")]
                    .map(|(nth, name)| Some(Column::numbered(nth, name))),
                width: SWF_FIELDS,
                start,
            });
        }
        Ok(Self {
            job: table.column(&["jobid"])?,
            submitted: table.column(&["submittime"])?,
            run_time: table.column(&["runtime"])?,
            processors: table.column(&["nprocs"])?,
            requested_processors: table.optional(&["reqnprocs"])?,
            requested_memory: table.optional(&["reqmemory"])?,
            requested_time: table.optional(&["reqtime"])?,
            kind: [table.optional(&["userid"])?, table.optional(&["executableid"])?],
            width: 0,
            start,
        })
    }
}

fn start_time(head: &str) -> Option<Millis> {
    let head = head.to_ascii_lowercase();
    let (_, rest) = head.split_once("unixstarttime")?;
    let digits = table::lines(rest).next()?.trim_matches(|c: char| !c.is_ascii_digit());
    time::from_seconds(digits.parse().ok()?).ok()
}

pub fn read(files: Vec<Opened>, pod_cpus: u32, trace: &mut Builder) -> Result<()> {
    let mut first_start = None;
    for file in files {
        file.each_row(Columns::of, |columns, row| {
            // Several logs share the clock of the first.
            let offset = columns.start.map_or(0, |start| start - *first_start.get_or_insert(start));
            read_job(columns, row, offset, pod_cpus, trace)
        })?;
    }
    let start = first_start.map(Timestamp::from_millisecond).transpose()?;
    trace.calendar = start.map(|start| Calendar::matching(0, start));
    trace.note(format!(
        "a job arrives at its submit time, as pods of {pod_cpus} CPUs and one of the rest"
    ));
    Ok(())
}

/// A spreadsheet may have made a number of it.
fn id(text: &str) -> Result<&str> {
    Ok(text.strip_suffix(".0").unwrap_or(text))
}

fn read_job(
    columns: &Columns,
    row: &Row,
    offset: Millis,
    pod_cpus: u32,
    trace: &mut Builder,
) -> Result<()> {
    row.expect_width(columns.width)?;
    let job = row.require(&columns.job, id)?;
    let [user, executable] = columns.kind.each_ref().map(|it| row.parse(it, id));
    let kind = format_compact!("{}/{}", user?.unwrap_or("-1"), executable?.unwrap_or("-1"));
    let requested_time = row.parse(&columns.requested_time, table::number)?.filter(|&it| it >= 1.0);
    let submitted = row.require(&columns.submitted, table::seconds)?;
    let run_time = row.require(&columns.run_time, table::seconds)?;
    let allocated = row.require(&columns.processors, table::whole)?;
    let requested = row.parse(&columns.requested_processors, table::whole)?;
    let memory = row.parse(&columns.requested_memory, table::number)?.unwrap_or(0.0).max(0.0);

    let processors = [Some(allocated), requested].into_iter().flatten().find(|&count| count > 0);
    let processors = match (submitted, run_time, processors) {
        (_, 0, _) => return trace.skip("its run time is 0"),
        (_, ..0, _) => return trace.skip("its run time is unknown"),
        (..0, ..) => return trace.skip("its submit time is unknown"),
        (.., None) => return trace.skip("its processor count is unknown"),
        (.., Some(processors)) => processors as u32,
    };
    let is_alea = columns.width == SWF_FIELDS && row.filled() == ALEA_FIELDS;
    let bytes_each = if is_alea { memory / f64::from(processors) } else { memory * 1024.0 };
    let pods = processors.div_ceil(pod_cpus);
    trace.expect(pods as usize)?;
    let parallel = trace.parallel_job(pods);
    for nth in 0..pods {
        let cpus = pod_cpus.min(processors - nth * pod_cpus);
        let shape = trace.sketch(Sketch {
            millicores: i64::from(cpus) * 1000,
            bytes: (bytes_each * f64::from(cpus)) as i64,
            ..Sketch::default()
        })?;
        let name = format_compact!("job-{job}-{nth}");
        trace.add(Task {
            job: parallel,
            kind: Some(kind.clone()),
            requested: requested_time.map(|seconds| seconds as u32),
            ..Task::new(name, shape, submitted + offset, Life::Runs(run_time))
        })?;
    }
    Ok(())
}
