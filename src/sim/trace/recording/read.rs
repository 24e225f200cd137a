//! Reads a recording, whole or cut off.

use std::io::{BufRead, ErrorKind};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use foldhash::HashMap;
use serde_json::Value;

use super::{Header, Line, VERSION, is_header};
use crate::files::{Input, end_piece, in_pieces};
use crate::k8s::files;
use crate::k8s::{convert, wire};
use crate::model::time::{self, Calendar, MINUTE, Millis};
use crate::model::{Lifetime, OwnerKind, Text};
use crate::sim::trace::{Builder, Life, Lives, NodeLog, Origin, Task};

/// The recorder writes a line more often than this, as long as it can see the cluster.
const LONGEST_SILENCE: Millis = MINUTE;

#[derive(Default)]
struct Recording {
    now: Millis,
    unwatched: Millis,
    nodes: NodeLog,
    /// Each with the time at which it went.
    pods: Vec<(Task, Option<Millis>)>,
    present_pods: HashMap<Text, usize>,
    objects: files::Reader,
}

pub fn read(input: Input, trace: &mut Builder) -> Result<()> {
    input.read_with(|input| {
        let (mut recording, path) = (Recording::default(), input.path.clone());
        let (mut lines, mut line) = (in_pieces(input), Vec::new());
        for number in 1.. {
            let is_last = match lines.read_until(b'\n', &mut line) {
                // A gzip stream that was never finished.
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => true,
                read => read
                    .map(|_| !line.ends_with(b"\n"))
                    .with_context(|| format!("line {number}"))?,
            };
            match recording.read_line(line.trim_ascii(), &path, number, trace) {
                Err(_) if is_last && trace.calendar.is_some() => trace.note(format!(
                    "the recording is cut off at line {number}, and is replayed up to there"
                )),
                read => read.with_context(|| format!("line {number}"))?,
            }
            if is_last {
                break;
            }
            line.clear();
            end_piece();
        }
        recording.finish(trace)
    })
}

impl Recording {
    fn read_line(
        &mut self,
        text: &[u8],
        path: &Path,
        number: u64,
        trace: &mut Builder,
    ) -> Result<()> {
        if trace.calendar.is_none() {
            trace.calendar =
                is_header(&String::from_utf8_lossy(text)).then(|| read_header(text)).transpose()?;
            return Ok(());
        } else if text.is_empty() {
            return Ok(());
        }
        let line: Line = serde_json::from_slice(text).map_err(without_line)?;
        let at = time::from_seconds(line.at)?;
        ensure!(at >= self.now, "at: expected {} or later", time::seconds(self.now));
        self.unwatched += if at - self.now > LONGEST_SILENCE { at - self.now } else { 0 };
        self.now = at;

        if let Some(node) = line.node {
            let node = convert::node(wire::decode("node", &node)?);
            node.warnings
                .iter()
                .for_each(|it| trace.note(format!("node {}: {it}", node.value.name)));
            self.nodes.put(node.value, at);
        }
        line.node_gone.iter().for_each(|name| self.nodes.remove(name, at));
        if let Some(pod) = line.pod {
            trace.expect(self.pods.len() + 1)?;
            let shape = trace.shape(pod.template.get()).context("pod.template")?;
            self.present_pods.insert(pod.uid, self.pods.len());
            self.pods.push((Task::new(pod.name, shape, at, Life::Endless), None));
        }
        if let Some(bound) = line.bound {
            let index = self
                .present_pods
                .get(&bound.uid)
                .context("bound.uid: expected a pod of an earlier line")?;
            self.pods[*index].0.origin =
                Some(Origin { node: bound.node, started: at, is_given: at == 0 }.into());
        }
        if let Some(index) = line.pod_gone.and_then(|uid| self.present_pods.remove(&uid)) {
            self.pods[index].1 = Some(at);
        }
        line.object.map_or(Ok(()), |object| {
            self.objects.add(path, format!("object of line {number}"), object)
        })
    }

    fn finish(self, trace: &mut Builder) -> Result<()> {
        let mut nodes = self.nodes.since(0, 0);
        ensure!(!nodes.is_empty(), "there is no node in this recording");
        let (lives, mut daemons) = (Lives::new(&nodes), Vec::new());
        for (mut task, gone) in self.pods {
            let footprint = trace.pod(task.shape).footprint.clone();
            let node = task.origin.as_ref().map(|it| lives.index(&it.node, it.started));
            if footprint.is_owned_by(OwnerKind::Node) {
                let life = task.arrival..gone.unwrap_or(Millis::MAX);
                daemons.extend(node.flatten().map(|node| (node, life, footprint)));
                continue;
            }
            task.life = match (gone, &task.origin, footprint.lifetime) {
                (Some(gone), Some(origin), Lifetime::Job) => {
                    Life::Runs((gone - origin.started).max(1))
                }
                (Some(gone), ..) => Life::Until(gone.max(task.arrival + 1)),
                (None, ..) => Life::Endless,
            };
            match node {
                Some(None) => trace.skip("its node is not in the recording")?,
                _ => trace.add(task)?,
            }
        }
        // Halfway through a node's life, all its daemons have come and none is likely to be in mid-update.
        for (node, life, footprint) in daemons {
            let node = &mut nodes[node];
            if life.contains(&node.ready.midpoint(node.life.end.min(self.now))) {
                node.overhead.add_all(&footprint.requests);
            }
        }
        if self.unwatched > 0 {
            let minutes = self.unwatched / MINUTE;
            trace.note(format!(
                "the recorder missed {minutes} minutes, and with them any pod that came and went"
            ));
        }
        trace.surroundings = self.objects.finish()?;
        (trace.window, trace.history) = (Some((0, self.now)), Some(nodes));
        Ok(())
    }
}

fn read_header(text: &[u8]) -> Result<Calendar> {
    let header: Value = serde_json::from_slice(text).map_err(without_line)?;
    ensure!(
        header["version"] == VERSION,
        "this recording is of version {}, and this lsmos reads version {VERSION}; upgrade lsmos",
        header["version"]
    );
    let Header { start, .. } = wire::decode("", &header)?;
    time::from_seconds(start.as_second() as f64).context("start")?;
    Ok(Calendar::matching(0, start))
}

/// The parser sees one line at a time, so it would call each the first.
fn without_line(error: serde_json::Error) -> anyhow::Error {
    anyhow!("{}", error.to_string().replace(" at line 1 column", " at column"))
}
