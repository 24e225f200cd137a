//! Plays a workload onto a real control plane, with time compressed.
//!
//! It stands in for kubelets and controllers: it deletes a pod whose time is up, and creates again
//! one that was preempted.

mod cues;
mod nodes;
mod rehearsal;

use std::collections::{BTreeSet, HashMap};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use lsmos::model::time::{Millis, seconds};
pub use lsmos::sim::trace::Life;
use serde_json::{Value, json};

pub use cues::cues;
pub use rehearsal::Rehearsal;

use crate::objects::{With, object};
use crate::{Api, PATIENCE, path_of};

/// Marks the pods that it follows.
const LABEL: &str = "replay.lsmos.io/followed";
/// How long a pod that fits nowhere is given to notice that room has come free.
const SETTLING: Duration = Duration::from_secs(1);

/// An object to create.
pub struct Cue {
    /// From the start, on the workload's own clock. `None` is when the cue before has ended.
    pub at: Option<Millis>,
    pub object: Value,
    /// Only a pod is ever ended.
    pub life: Life,
}

#[derive(Clone, Copy)]
pub enum Pace {
    /// This many of the workload's seconds pass in one.
    Speed(f64),
    /// The clock jumps, but not until the last pod has been bound or turned down.
    OneAtATime,
}

/// Where a cue's pod was last bound.
pub type Nodes = Vec<Option<String>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    End(usize),
    Create(usize),
}

struct Player<'a> {
    api: &'a Api,
    cues: &'a [Cue],
    events: Receiver<Value>,
    steps: BTreeSet<(Millis, Step)>,
    now: Millis,
    /// The pods that exist, by UID, each with its cue and the end that is planned for it.
    pods: HashMap<String, (usize, Option<Millis>)>,
    undecided: BTreeSet<usize>,
    nodes: Nodes,
}

/// Plays until nothing more is due, or `until`. `before` is told the index of each cue.
pub fn play(
    api: &Api,
    cues: &[Cue],
    pace: Pace,
    until: Millis,
    mut before: impl FnMut(usize) -> Result<()>,
) -> Result<Nodes> {
    prepare(api, cues)?;
    let (watch, (sender, events)) =
        (api.watch(&format!("/api/v1/pods?labelSelector={LABEL}"))?, channel());
    std::thread::spawn(move || watch.into_iter().try_for_each(|event| sender.send(event)).is_ok());
    let steps = cues
        .iter()
        .enumerate()
        .filter_map(|(index, cue)| Some((cue.at?, Step::Create(index))))
        .collect();
    let (pods, undecided, nodes) = (HashMap::new(), BTreeSet::new(), vec![None; cues.len()]);
    let mut player = Player { api, cues, events, steps, now: 0, pods, undecided, nodes };

    let start = Instant::now();
    loop {
        let next = player.steps.first().copied().filter(|&(time, _)| time <= until);
        let wait = match (next, pace) {
            (Some((time, _)), Pace::Speed(speed)) => {
                Duration::from_secs_f64(seconds(time) / speed).saturating_sub(start.elapsed())
            }
            _ if !player.undecided.is_empty() => PATIENCE,
            (Some(_), Pace::OneAtATime) => Duration::ZERO,
            (None, _) => SETTLING,
        };
        let event = player.events.recv_timeout(wait);
        if let Pace::Speed(speed) = pace {
            player.now = (start.elapsed().as_secs_f64() * speed * 1000.0) as Millis;
        }
        match (event, next) {
            (Ok(event), _) => player.see(&event)?,
            (Err(RecvTimeoutError::Disconnected), _) => bail!("the watch has ended"),
            _ if wait == PATIENCE => bail!("gave up waiting for a scheduler"),
            (_, None) => return Ok(player.nodes),
            (_, Some((time, step))) => {
                player.steps.pop_first();
                player.now = player.now.max(time);
                match step {
                    Step::Create(index) => before(index).and_then(|()| player.create(index))?,
                    Step::End(index) => player.end(index)?,
                }
            }
        }
    }
}

/// Creates the namespaces and priority classes that the pods name.
fn prepare(api: &Api, cues: &[Cue]) -> Result<()> {
    let names = |pointer| {
        BTreeSet::from_iter(cues.iter().filter_map(|cue| cue.object.pointer(pointer)?.as_str()))
    };
    let namespaces = names("/metadata/namespace")
        .into_iter()
        .map(|name| object("v1", "Namespace", name, json!({})));
    for needed in namespaces
        .chain(names("/spec/priorityClassName").into_iter().filter_map(cues::priority_class))
    {
        api.get(&path_of(&needed)?).or_else(|_| api.create(&needed))?;
    }
    Ok(())
}

impl Player<'_> {
    fn create(&mut self, index: usize) -> Result<()> {
        let Cue { object, life, .. } = &self.cues[index];
        if object["kind"] != "Pod" {
            return self.api.create(object).map(drop);
        }
        let pod = self.api.create(&object.clone().labelled(LABEL, ""))?;
        self.pods.insert(pod["metadata"]["uid"].to_string(), (index, None));
        self.undecided.insert(index);
        if let Life::Until(end) = life {
            self.steps.insert((*end, Step::End(index)));
        }
        Ok(())
    }

    fn end(&mut self, index: usize) -> Result<()> {
        self.pods.retain(|_, (cue, _)| *cue != index);
        self.undecided.remove(&index);
        if self.cues.get(index + 1).is_some_and(|next| next.at.is_none()) {
            self.steps.insert((self.now, Step::Create(index + 1)));
        }
        let path = path_of(&self.cues[index].object)?;
        // It may have been preempted this very moment.
        self.api
            .delete(&path)
            .or_else(|error| if self.api.get(&path).is_err() { Ok(()) } else { Err(error) })
    }

    fn see(&mut self, event: &Value) -> Result<()> {
        let (pod, uid) = (&event["object"], event["object"]["metadata"]["uid"].to_string());
        let Some((index, end)) = self.pods.get_mut(&uid) else { return Ok(()) };
        let (index, life) = (*index, self.cues[*index].life);
        if event["type"] == "DELETED" {
            end.iter().for_each(|&end| _ = self.steps.remove(&(end, Step::End(index))));
            self.pods.remove(&uid);
            return self.create(index);
        }
        if let Some(node) = pod["spec"]["nodeName"].as_str().filter(|_| end.is_none()) {
            self.nodes[index] = Some(node.into());
            *end = life.end(self.now);
            self.steps.extend(end.map(|end| (end, Step::End(index))));
        }
        if pod["status"]["conditions"].is_array()
            && (pod["spec"]["nodeName"].is_string() || pod["status"]["nominatedNodeName"].is_null())
        {
            self.undecided.remove(&index);
        }
        Ok(())
    }
}
