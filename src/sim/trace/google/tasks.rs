//! `task_events`: each try of a task becomes a pod.

use anyhow::{Result, bail};
use compact_str::format_compact;
use foldhash::HashMap;
use jiff::Timestamp;

use super::{BYTES, MILLICORES, OPENING, id, time};
use crate::files::table::{self, Column, Row};
use crate::model::time::{Calendar, Millis};
use crate::sim::format::Opened;
use crate::sim::trace::{Builder, Life, Sketch, Task};

/// 19:00 in New York on 1 May 2011.
const OPENING_DATE: Timestamp = Timestamp::constant(1_304_290_800, 0);
/// Tasks of this scheduling class and above are sensitive to latency.
const SERVICE_CLASS: i32 = 2;

struct TaskColumns {
    time: Column,
    job: Column,
    index: Column,
    machine: Column,
    event: Column,
    class: Column,
    priority: Column,
    cpu: Column,
    memory: Column,
    apart: Column,
}

impl TaskColumns {
    fn new() -> Self {
        Self {
            time: Column::numbered(1, "time"),
            job: Column::numbered(3, "job ID"),
            index: Column::numbered(4, "task index"),
            machine: Column::numbered(5, "machine ID"),
            event: Column::numbered(6, "event type"),
            class: Column::numbered(8, "scheduling class"),
            priority: Column::numbered(9, "priority"),
            cpu: Column::numbered(10, "CPU request"),
            memory: Column::numbered(11, "memory request"),
            apart: Column::numbered(13, "different machines"),
        }
    }
}

/// One attempt to run a task. Its times are `None` if they are not in the files.
struct Try {
    task: (i64, i64),
    nth: u32,
    shape: Option<u32>,
    submitted: Option<Millis>,
    started: Option<Millis>,
    has_started: bool,
    ended: Option<Millis>,
}

#[derive(Default)]
struct Tasks {
    tries: Vec<Try>,
    /// The index of each task's latest try.
    latest: HashMap<(i64, i64), usize>,
    /// A host port for each job whose tasks must be on different machines, which has that effect.
    ports: HashMap<i64, u16>,
    window: Option<(Millis, Millis)>,
}

impl Tasks {
    fn read(&mut self, columns: &TaskColumns, row: &Row, trace: &mut Builder) -> Result<()> {
        row.expect_width(columns.priority.index + 1)?;
        let Some(time) = row.require(&columns.time, time)? else { return Ok(()) };
        let (begin, end) = self.window.get_or_insert((time, time));
        (*begin, *end) = (time.min(*begin), time.max(*end));
        let task = (row.require(&columns.job, id)?, row.require(&columns.index, id)?);
        let event = row.require(&columns.event, |text| match table::whole(text)? {
            event @ 0..=8 => Ok(event),
            _ => bail!("expected 0 to 8, not {text}"),
        })?;
        let shape = self.shape(columns, row, task.0, trace)?;

        let latest = self.latest.get(&task).map(|&index| &mut self.tries[index]);
        let nth = latest.as_ref().map_or(0, |it| it.nth + 1);
        let current = match latest {
            Some(open) if open.ended.is_none() && !(event == 0 && open.has_started) => open,
            Some(_) if event >= 2 => return Ok(()),
            earlier => {
                // A task that is submitted again has ended, even if that was not logged.
                earlier.into_iter().for_each(|it| it.ended = it.ended.or(Some(time)));
                let was_running =
                    event >= 2 && event != 7 && row.parse(&columns.machine, Ok)?.is_some();
                self.latest.insert(task, self.tries.len());
                let (submitted, started, ended) = ((event <= 1).then_some(time), None, None);
                self.tries.push(Try {
                    task,
                    nth,
                    shape,
                    submitted,
                    started,
                    has_started: was_running,
                    ended,
                });
                self.tries.last_mut().expect("just pushed")
            }
        };
        // What counts is what it asked for when it started.
        current.shape =
            if current.has_started { current.shape.or(shape) } else { shape.or(current.shape) };
        match event {
            1 if !current.has_started => {
                (current.started, current.has_started) = (Some(time), true)
            }
            2..=6 => current.ended = Some(time),
            _ => {}
        }
        Ok(())
    }

    fn shape(
        &mut self,
        columns: &TaskColumns,
        row: &Row,
        job: i64,
        trace: &mut Builder,
    ) -> Result<Option<u32>> {
        let requests =
            (row.parse(&columns.cpu, table::amount)?, row.parse(&columns.memory, table::amount)?);
        let (Some(cpu), Some(memory)) = requests else { return Ok(None) };
        let is_apart =
            row.parse(&columns.apart, Ok)?.is_some_and(|it| it.starts_with(['1', 't', 'T']));
        let next_port = (self.ports.len() % usize::from(u16::MAX)) as u16 + 1;
        let is_service = row.parse(&columns.class, table::whole)? >= Some(SERVICE_CLASS);
        let sketch = Sketch {
            millicores: (cpu * MILLICORES).round() as i64,
            bytes: (memory * BYTES).round() as i64,
            priority: row.require(&columns.priority, table::whole)?,
            service: is_service.then(|| ("Service", "borg".into())),
            host_port: is_apart.then(|| *self.ports.entry(job).or_insert(next_port)),
            ..Sketch::default()
        };
        trace.sketch(sketch).map(Some)
    }
}

pub fn read_tasks(files: Vec<Opened>, trace: &mut Builder) -> Result<()> {
    let mut tasks = Tasks::default();
    for file in files {
        file.each_row(|_| Ok(TaskColumns::new()), |columns, row| tasks.read(columns, row, trace))?;
    }
    let Some((begin, end)) = tasks.window else { return Ok(()) };
    for Try { task: (job, index), nth, shape, submitted, started, has_started, ended } in
        tasks.tries
    {
        let life =
            ended.map_or(Life::Endless, |ended| Life::Runs(ended - started.unwrap_or(begin)));
        match (shape, life) {
            _ if !has_started => trace.skip("it never ran")?,
            (None, _) => trace.skip("its requests are unknown")?,
            (_, Life::Runs(..=0)) => trace.skip("its run time is 0")?,
            (Some(shape), life) => {
                let name = format_compact!("{job}-{index}-{nth}");
                let task = Task::new(name, shape, submitted.unwrap_or(begin), life);
                trace.add(Task { kind: Some(format_compact!("{job}")), ..task })?
            }
        }
    }
    trace.window = (end > begin).then_some((begin, end));
    trace.calendar = Some(Calendar::matching(OPENING, OPENING_DATE));
    trace.note("Google's largest machine counts as 64 CPUs and 256 GiB; Borg overcommits, and Kubernetes does not");
    Ok(())
}
