//! A workload in time, and the readers of its formats.

mod alibaba;
mod batch;
mod builder;
mod google;
mod lives;
mod manifests;
pub mod recording;
pub(super) mod sheet;
mod sketch;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

pub use alibaba::{GPU_SHARES, read_nodes as read_alibaba_nodes};
pub use builder::{Builder, MOST_PODS};
pub use google::read_machines as read_google_machines;
pub use lives::{Lives, NodeLife, NodeLog};
pub use sketch::Sketch;

use super::format::{Format, Opened};
use super::site::Overheads;
use crate::engine::SERVICE;
use crate::k8s::Snapshot;
use crate::model::time::{Calendar, Millis, seconds};
use crate::model::{Pod, Profile, Resources, Text};

pub struct Trace {
    /// What it was read from, for people.
    pub source: String,
    pub calendar: Calendar,
    pub begin: Millis,
    pub end: End,
    pub shapes: Vec<Shape>,
    /// In order of arrival.
    pub tasks: Vec<Task>,
    /// How many rows were left out, by reason.
    pub skipped: BTreeMap<&'static str, usize>,
    /// What came with the pods: policies, volumes, nodes, and what the reader should know.
    pub surroundings: Snapshot,
    pub overheads: Overheads,
    /// A recording's nodes.
    pub history: Option<Vec<NodeLife>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    /// The replay goes on until its work is done, and at least until this time.
    NotBefore(Millis),
    /// The trace is a window on a cluster that carried on, and the replay stops with it.
    Cut(Millis),
}

/// What replicas have in common.
#[derive(Clone)]
pub struct Shape {
    /// A Pod in JSON, with no name.
    pub manifest: Box<str>,
    pub pod: Pod,
}

/// One pod of a trace.
#[derive(Clone)]
pub struct Task {
    pub name: Text,
    pub shape: u32,
    pub arrival: Millis,
    pub life: Life,
    /// It arrives only when the task before it has run its time.
    pub follows: bool,
    pub origin: Option<Box<Origin>>,
    /// For a job whose shape does not say.
    pub kind: Option<Text>,
    /// The seconds that a log says it asked for.
    pub requested: Option<u32>,
    /// The pods of the parallel job that it is one of.
    pub job: Option<ParallelJob>,
}

#[derive(Clone, Copy)]
pub struct ParallelJob {
    /// It differs from job to job.
    pub serial: u32,
    pub pods: NonZeroU32,
}

impl Task {
    pub fn new(name: impl Into<Text>, shape: u32, arrival: Millis, life: Life) -> Self {
        let (origin, kind, requested, job) = Default::default();
        Self {
            name: name.into(),
            shape,
            arrival,
            life,
            follows: false,
            origin,
            kind,
            requested,
            job,
        }
    }

    pub fn is_of_one_job_with(&self, other: &Self) -> bool {
        self.job.zip(other.job).is_some_and(|(ours, theirs)| ours.serial == theirs.serial)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Life {
    /// For this long once it has started. If it is evicted, it starts over.
    Runs(Millis),
    /// Until this time, whenever it started.
    Until(Millis),
    Endless,
}

impl Life {
    pub fn end(self, started: Millis) -> Option<Millis> {
        match self {
            Self::Runs(run_time) => Some(started + run_time),
            Self::Until(end) => Some(end),
            Self::Endless => None,
        }
    }
}

/// Where a pod really ran, or was told to.
#[derive(Clone)]
pub struct Origin {
    pub node: Text,
    pub started: Millis,
    /// No scheduler gets to choose: the replay puts it there too, if it can.
    pub is_given: bool,
}

impl Trace {
    /// The files must be of one format. A batch job becomes pods of `pod_cpus`.
    pub fn read(paths: &[PathBuf], pod_cpus: u32) -> Result<Self> {
        let (format, files) = Opened::all(paths)?;
        let mut builder = Builder::default();
        match format {
            Format::Recording => {
                ensure!(files.len() == 1, "replay one recording at a time");
                files.into_iter().try_for_each(|it| recording::read(it.input, &mut builder))?
            }
            Format::Manifests => {
                manifests::read(files.into_iter().map(|it| it.input), &mut builder)?
            }
            Format::Sheet => sheet::read(files, &mut builder)?,
            Format::BatchLog => batch::read(files, pod_cpus, &mut builder)?,
            Format::GoogleTasks => google::read_tasks(files, &mut builder)?,
            Format::AlibabaPods => alibaba::read_pods(files, &mut builder)?,
            Format::GoogleMachines | Format::AlibabaNodes => {
                bail!(
                    "{}: these are {format}, not pods; pass them as --cluster",
                    paths[0].display()
                )
            }
        }
        let names: Vec<_> = paths.iter().map(|path| super::format::file_name(path)).collect();
        builder.finish(format!("{} ({format})", names.join(", ")))
    }

    /// The pods of a parallel job or a gang count as one. A service counts as a week long.
    pub fn jobs(&self) -> impl Iterator<Item = Profile> {
        let are_one = |a: &Task, b: &Task| {
            a.is_of_one_job_with(b)
                || self.pod_of(a).gang().is_some_and(|it| Some(it) == self.pod_of(b).gang())
        };
        self.tasks.chunk_by(are_one).map(|tasks| {
            let (first, cpus) =
                (&tasks[0], tasks.iter().map(|it| self.pod_of(it).footprint.requests.cpu));
            let end = first.life.end(first.arrival).filter(|_| self.pod_of(first).timing.is_some());
            let seconds = end.map_or(SERVICE, |end| seconds(end - first.arrival).ceil() as u32);
            Profile { millicores: cpus.fold(0, i64::saturating_add), seconds }
        })
    }

    pub fn requests_of(&self, task: u32) -> &Resources {
        &self.pod_of(&self.tasks[task as usize]).footprint.requests
    }

    pub fn pod_of(&self, task: &Task) -> &Pod {
        &self.shapes[task.shape as usize].pod
    }
}
