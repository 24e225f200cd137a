//! Collects what a reader finds, and makes a trace of it.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::{End, Life, NodeLife, ParallelJob, Shape, Sketch, Task, Trace};
use crate::k8s::convert::{self, Converted};
use crate::k8s::{Snapshot, wire};
use crate::model::time::{Calendar, HOUR, Millis, SECOND};
use crate::model::{Claim, Kind, Mount, Pod, Stated, kind_of};
use crate::sim::site::Overheads;

pub const MOST_PODS: usize = 20_000_000;
/// When a trace with no dates begins: a Monday's midnight in UTC.
const UNDATED_START: Timestamp = Timestamp::constant(1_799_020_800, 0);
/// A clock that has passed this is taken for Unix time. It is in 1985.
const LEAST_UNIX_TIME: Millis = 500_000_000 * SECOND;

#[derive(Default)]
pub struct Builder {
    pub calendar: Option<Calendar>,
    /// For a trace that is a window.
    pub window: Option<(Millis, Millis)>,
    pub surroundings: Snapshot,
    pub overheads: Overheads,
    pub history: Option<Vec<NodeLife>>,
    shapes: Vec<Shape>,
    by_manifest: HashMap<Box<str>, u32>,
    by_sketch: HashMap<Sketch, u32>,
    tasks: Vec<Task>,
    skipped: BTreeMap<&'static str, usize>,
    notes: BTreeSet<String>,
}

impl Builder {
    /// The shape of a Pod in JSON.
    pub fn shape(&mut self, manifest: &str) -> Result<u32> {
        if let Some(&shape) = self.by_manifest.get(manifest) {
            return Ok(shape);
        }
        let Converted { value: pod, warnings } =
            convert::pod(serde_json::from_slice::<wire::Pod>(manifest.as_bytes())?);
        self.notes.extend(warnings);
        let shape = self.shape_from(pod);
        self.by_manifest.insert(manifest.into(), shape);
        Ok(shape)
    }

    /// A shape with no manifest. The caller sees to it that replicas share one.
    pub fn shape_from(&mut self, pod: Pod) -> u32 {
        self.shapes.push(Shape { manifest: Box::default(), pod });
        self.shapes.len() as u32 - 1
    }

    pub fn sketch(&mut self, sketch: Sketch) -> Result<u32> {
        if let Some(&shape) = self.by_sketch.get(&sketch) {
            return Ok(shape);
        }
        let shape = self.shape(&sketch.manifest().to_string())?;
        // Its owner is made up, and says nothing of its kind.
        let timing = &mut self.shapes[shape as usize].pod.timing;
        timing.iter_mut().for_each(|timing| Arc::make_mut(timing).kind = None);
        self.by_sketch.insert(sketch, shape);
        Ok(shape)
    }

    pub fn pod(&self, shape: u32) -> &Pod {
        &self.shapes[shape as usize].pod
    }

    /// Fails at once, before a row of a billion pods has been spelt out.
    pub fn expect(&self, pods: usize) -> Result<()> {
        ensure!(pods <= MOST_PODS - self.tasks.len(), "more than the limit of {MOST_PODS} pods");
        Ok(())
    }

    /// For the next tasks, if they are several.
    pub fn parallel_job(&self, pods: u32) -> Option<ParallelJob> {
        let pods = NonZeroU32::new(pods).filter(|pods| pods.get() > 1)?;
        Some(ParallelJob { serial: self.tasks.len() as u32, pods })
    }

    pub fn add(&mut self, mut task: Task) -> Result<()> {
        self.expect(1)?;
        let pod = self.pod(task.shape);
        if pod.constraints.unsupported.is_some() {
            return self.skip("it has device claims, or another rule that lsmos does not check");
        }
        if task.kind.is_none() && pod.timing.as_ref().is_some_and(|timing| timing.kind.is_none()) {
            task.kind = kind_of(&pod.namespace, &task.name);
        }
        self.tasks.push(task);
        Ok(())
    }

    /// What a reader does with a row in place of [`Self::add`].
    pub fn skip(&mut self, reason: &'static str) -> Result<()> {
        *self.skipped.entry(reason).or_default() += 1;
        Ok(())
    }

    /// Says something to the reader, once.
    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.insert(note.into());
    }

    pub fn finish(mut self, source: String) -> Result<Trace> {
        // A stable sort would borrow half as much memory again, even for tasks that are in order.
        if !self.tasks.is_sorted_by_key(|task| task.arrival) {
            self.tasks.sort_by_key(|task| task.arrival);
        }
        self.tasks.shrink_to_fit();
        let (begin, end) = match (self.window, self.tasks.first(), self.tasks.last()) {
            (Some((begin, end)), ..) => (begin, End::Cut(end)),
            (None, Some(first), Some(last)) => {
                // The last service to arrive should count for something.
                let endless = self.tasks.iter().rfind(|task| task.life == Life::Endless);
                let end = endless.map_or(last.arrival, |task| task.arrival + HOUR);
                (first.arrival, End::NotBefore(end))
            }
            _ => {
                let reasons =
                    self.skipped.iter().map(|(why, rows)| format!("; {rows} left out: {why}"));
                bail!("{source}: there is no pod to replay{}", String::from_iter(reasons))
            }
        };
        self.keep_known_volumes();
        for (manifest, shape) in self.by_manifest {
            self.shapes[shape as usize].manifest = manifest;
        }
        self.surroundings.warnings.extend(self.notes);
        let undated = match begin >= LEAST_UNIX_TIME {
            true => Calendar::UNIX,
            false => Calendar::matching(0, UNDATED_START),
        };
        let Self { shapes, tasks, skipped, surroundings, overheads, history, .. } = self;
        let calendar = self.calendar.unwrap_or(undated);
        Ok(Trace {
            source,
            calendar,
            begin,
            end,
            shapes,
            tasks,
            skipped,
            surroundings,
            overheads,
            history,
        })
    }

    /// A replay provisions nothing. A claim that has no volume yet could get one beside any node.
    fn keep_known_volumes(&mut self) {
        let facts = &self.surroundings.facts;
        let volumes = facts.iter().filter(|news| news.kind == Kind::Volume);
        let volumes: HashSet<_> = volumes.map(|news| &news.key).collect();
        let is_settled = |claim: &Claim| {
            claim.is_bound && claim.volume.as_ref().is_some_and(|it| volumes.contains(it))
        };
        let claims = facts
            .iter()
            .filter(|news| news.fact.as_ref().and_then(Claim::within).is_some_and(is_settled));
        let claims: HashSet<_> = claims.map(|news| &news.key).collect();
        for Shape { pod, .. } in
            self.shapes.iter_mut().filter(|it| !it.pod.footprint.mounts.is_empty())
        {
            let mounts = &mut Arc::make_mut(&mut pod.footprint).mounts;
            let is_known =
                |mount: &&Mount| matches!(mount, Mount::Claim { key, .. } if claims.contains(key));
            *mounts = mounts.iter().filter(is_known).cloned().collect();
        }
    }
}
