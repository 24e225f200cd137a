//! Our own CSV, for a workload that comes from a spreadsheet or a query.

use anyhow::{Context, Result, anyhow, ensure};
use compact_str::format_compact;

use super::{Builder, Life, Sketch, Task};
use crate::files::table::{self, Column, DateOrder, Moment, Row, Table};
use crate::model::time::{self, Calendar, Millis};
use crate::model::{GIB, Quantity, Text, parse_duration};
use crate::sim::format::Opened;

const MIB: f64 = GIB / 1024.0;

// Each column's plain names, the proper one first.
const NAME: &[&str] = &["name", "pod", "podname", "job", "jobname"];
const NAMESPACE: &[&str] = &["namespace"];
const SUBMITTED: &[&str] =
    &["submitted", "submit", "submittime", "submittedat", "created", "createdat", "arrival"];
const STARTED: &[&str] = &["started", "start", "starttime", "startedat"];
const DURATION: &[&str] = &["duration", "durations", "durationseconds", "runtime", "runtimes"];
const ENDED: &[&str] = &["ended", "end", "endtime", "finished", "finishedat", "deleted"];
const CPU: &[&str] = &["cpu", "cpus", "cores", "cpucores", "cpurequest", "cpumilli"];
const MEMORY: &[&str] = &[
    "memory",
    "mem",
    "memoryrequest",
    "memorybytes",
    "memorymib",
    "memorygib",
    "memorymb",
    "memorygb",
];
const GPU: &[&str] = &["gpu", "gpus"];
const COUNT: &[&str] = &["count", "replicas"];
const PRIORITY: &[&str] = &["priority"];
const EXPECTED: &[&str] = &["expectedduration"];
const SELECTOR: &[&str] = &["nodeselector"];
const ALL: [&[&str]; 13] = [
    NAME, NAMESPACE, SUBMITTED, STARTED, DURATION, ENDED, CPU, MEMORY, GPU, COUNT, PRIORITY,
    EXPECTED, SELECTOR,
];

pub fn is_header(names: &[String]) -> bool {
    has(names, CPU)
        && (has(names, SUBMITTED) || has(names, STARTED))
        && (has(names, DURATION) || has(names, ENDED))
}

pub fn known_columns(names: &[String]) -> usize {
    ALL.iter().filter(|column| has(names, column)).count()
}

fn has(names: &[String], column: &[&str]) -> bool {
    names.iter().any(|name| column.contains(&&**name))
}

struct Columns {
    name: Option<Column>,
    namespace: Option<Column>,
    submitted: Column,
    started: Option<Column>,
    duration: Option<Column>,
    ended: Option<Column>,
    cpu: Column,
    memory: Option<Column>,
    gpu: Option<Column>,
    count: Option<Column>,
    priority: Option<Column>,
    expected: Option<Column>,
    selector: Option<Column>,
    /// What a bare number counts, by the heading.
    millicores_each: f64,
    bytes_each: Option<f64>,
    unknown: Vec<String>,
}

impl Columns {
    fn of(table: &Table) -> Result<Self> {
        let (cpu, memory) = (table.column(CPU)?, table.optional(MEMORY)?);
        let (duration, ended) = (table.optional(DURATION)?, table.optional(ENDED)?);
        ensure!(
            duration.is_some() || ended.is_some(),
            "expected a column named duration, or one named ended"
        );
        let (submitted, started) = match (table.optional(SUBMITTED)?, table.optional(STARTED)?) {
            (None, Some(started)) => (started, None),
            (_, started) => (table.column(SUBMITTED)?, started),
        };
        let is_known =
            |name: &str| name.is_empty() || ALL.iter().any(|known| known.contains(&name));
        Ok(Self {
            name: table.optional(NAME)?,
            namespace: table.optional(NAMESPACE)?,
            submitted,
            started,
            gpu: table.optional(GPU)?,
            count: table.optional(COUNT)?,
            priority: table.optional(PRIORITY)?,
            expected: table.optional(EXPECTED)?,
            selector: table.optional(SELECTOR)?,
            millicores_each: if cpu.plain_name() == "cpumilli" { 1.0 } else { 1000.0 },
            bytes_each: memory
                .as_ref()
                .and_then(|it| bytes_in(it.plain_name().strip_prefix("memory")?)),
            unknown: table
                .headings()
                .iter()
                .filter(|it| !is_known(&table::plain_name(it)))
                .cloned()
                .collect(),
            duration,
            ended,
            cpu,
            memory,
        })
    }
}

/// A row, whose dates cannot be read until all have been seen.
struct Entry {
    name: Text,
    shape: u32,
    count: u32,
    submitted: Moment,
    /// `None` if it never did.
    started: Option<Moment>,
    duration: Option<Millis>,
    ended: Option<Moment>,
    line: u64,
}

pub fn read(files: Vec<Opened>, trace: &mut Builder) -> Result<()> {
    let mut tasks = Vec::new();
    let mut has_dates = false;
    for file in files {
        let path = file.input.path.display().to_string();
        let (mut entries, mut order, mut pods) = (Vec::new(), DateOrder::default(), tasks.len());
        file.each_row(Columns::of, |columns, row| {
            if entries.is_empty() && !columns.unknown.is_empty() {
                trace.note(format!("ignored these columns: {}", columns.unknown.join(", ")));
            }
            let entry = read_entry(columns, row, entries.len() + 1, trace)?;
            [entry.submitted]
                .into_iter()
                .chain(entry.started)
                .chain(entry.ended)
                .try_for_each(|it| order.see(it, row.line))?;
            pods += entry.count as usize;
            entries.push(entry);
            trace.expect(pods)
        })?;
        has_dates |= order.has_dates();
        spell_out(entries, &order, &mut tasks, trace).context(path)?;
    }
    // Placements then count from the first row, and not from 1970.
    let zero = tasks.iter().map(|task| task.arrival).min().filter(|_| has_dates);
    trace.calendar = zero.map(|zero| Calendar::matching(0, Calendar::UNIX.date(zero)));
    tasks
        .into_iter()
        .try_for_each(|task| trace.add(Task { arrival: task.arrival - zero.unwrap_or(0), ..task }))
}

fn spell_out(
    entries: Vec<Entry>,
    order: &DateOrder,
    tasks: &mut Vec<Task>,
    trace: &mut Builder,
) -> Result<()> {
    let time_of = order.settle()?;
    for Entry { name, shape, count, submitted, started, duration, ended, line } in entries {
        let arrival = time_of(submitted);
        let elapsed = ended
            .map(|ended| time_of(ended) - started.map_or(arrival, &time_of))
            .filter(|_| duration.is_none());
        ensure!(
            elapsed.is_none_or(|it| it >= 0),
            "line {line}: expected it to end after it starts"
        );
        let life = match duration.or(elapsed) {
            _ if started.is_none() && duration.is_none() => Err("it never ran"),
            Some(0) => Err("its run time is 0"),
            Some(..0) => Err("its run time is unknown"),
            _ if count == 0 => Err("its count is 0"),
            Some(run_time) => Ok(Life::Runs(run_time)),
            None => Ok(Life::Endless),
        };
        match life {
            Err(reason) => trace.skip(reason)?,
            Ok(life) if count == 1 => tasks.push(Task::new(name, shape, arrival, life)),
            Ok(life) => tasks.extend(
                (0..count)
                    .map(|nth| Task::new(format_compact!("{name}-{nth}"), shape, arrival, life)),
            ),
        }
    }
    Ok(())
}

fn read_entry(columns: &Columns, row: &Row, number: usize, trace: &mut Builder) -> Result<Entry> {
    let name =
        row.parse(&columns.name, Ok)?.map_or_else(|| format_compact!("row-{number}"), Text::from);
    let duration = row.parse(&columns.duration, duration)?;
    let ended = row.parse(&columns.ended, Moment::parse)?;
    let expected = row.parse(&columns.expected, self::duration)?.filter(|&it| it > 0);
    let shape = trace.sketch(Sketch {
        namespace: row.parse(&columns.namespace, Ok)?.map(Text::from),
        millicores: row.require(&columns.cpu, |text| millicores(text, columns.millicores_each))?,
        bytes: row.parse(&columns.memory, |text| bytes(text, columns.bytes_each))?.unwrap_or(0),
        accelerators: row.parse(&columns.gpu, count)?.map(|gpus| ("nvidia.com/gpu", gpus.into())),
        priority: row.parse(&columns.priority, table::whole)?.unwrap_or(0),
        service: (duration.is_none() && ended.is_none()).then(|| ("ReplicaSet", name.clone())),
        expected,
        host_port: None,
        node_labels: row.parse(&columns.selector, selector)?.unwrap_or_default(),
    })?;
    let submitted = row.require(&columns.submitted, Moment::parse)?;
    let started = if columns.started.is_some() {
        row.parse(&columns.started, Moment::parse)?
    } else {
        Some(submitted)
    };
    let count = row.parse(&columns.count, count)?.unwrap_or(1);
    Ok(Entry { name, shape, count, submitted, started, duration, ended, line: row.line })
}

fn count(text: &str) -> Result<u32> {
    table::whole(text)?.try_into().map_err(|_| anyhow!("expected 0 or more, not {text}"))
}

fn duration(text: &str) -> Result<Millis> {
    match text.contains(|c: char| c.is_alphabetic() && !matches!(c, 'e' | 'E') || c == ':') {
        true => time::from_duration(parse_duration(text)?),
        false => table::seconds(text),
    }
}

fn millicores(text: &str, each: f64) -> Result<i64> {
    match text.strip_suffix('m') {
        Some(_) => Ok(text.parse::<Quantity>()?.thousandths()),
        None => Ok((table::amount(text)? * each).round() as i64),
    }
}

fn bytes(text: &str, each: Option<f64>) -> Result<i64> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let (number, unit) = (table::amount(digits.trim_end())?, text[digits.len()..].to_lowercase());
    let each = match unit.is_empty() {
        // Nobody means 512 bytes.
        true => each.or((number == 0.0 || number >= MIB).then_some(1.0)),
        false => bytes_in(&unit),
    };
    let each = each.ok_or_else(|| {
        anyhow!("expected an amount with its unit, like 512Mi or 4Gi, not {text:?}")
    })?;
    Ok((number * each).ceil() as i64)
}

fn bytes_in(unit: &str) -> Option<f64> {
    if matches!(unit, "b" | "bytes") {
        return Some(1.0);
    }
    let prefix = unit.strip_suffix('b').unwrap_or(unit);
    let (letter, base) =
        prefix.strip_suffix('i').map_or((prefix, 1000f64), |letter| (letter, 1024.0));
    Some(base.powi(["k", "m", "g", "t"].iter().position(|known| *known == letter)? as i32 + 1))
}

fn selector(text: &str) -> Result<Vec<(Text, Vec<Text>)>> {
    let pairs = text.split([',', ';', ' ']).filter(|pair| !pair.is_empty());
    let pairs =
        pairs.map(|pair| pair.split_once('=').map(|(key, value)| (key.into(), vec![value.into()])));
    pairs
        .collect::<Option<_>>()
        .ok_or_else(|| anyhow!("expected labels like pool=batch,disk=ssd, not {text:?}"))
}
