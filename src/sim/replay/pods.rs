//! A task's way through a replay: it arrives, starts, may be evicted, and ends.

use std::sync::Arc;

use compact_str::{ToCompactString, format_compact};

use super::{Event, Replay, SCHEDULER, cards};
use crate::engine::{Attempt, Change};
use crate::model::time::Millis;
use crate::model::{Constraints, Footprint, Gang, Pod, Text, Uid};
use crate::sim::Contender;
use crate::sim::log::Stint;
use crate::sim::trace::Life;

/// The end of a stint that was over before its node had booted.
pub const NEVER_RAN: Millis = Millis::MIN;
/// The most by which a variation changes a run time, and the share of the services that it leaves out.
const VARIATION: f64 = 0.03;

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Absent,
    Pending { since: Millis },
    Placed { stint: u32 },
}

pub fn own_copy(shape: &Pod, contender: &Contender) -> Pod {
    let mut constraints =
        Constraints { scheduler: SCHEDULER.into(), ..Constraints::clone(&shape.constraints) };
    if let Some(policy) = contender.policy_outside(&shape.namespace) {
        constraints.policy = Some(policy);
    }
    cards::require(&shape.footprint, &mut constraints);
    Pod {
        labels: shape.labels.iter().map(|label| (&*label.key, &*label.value)).collect(),
        footprint: Arc::new(Footprint::clone(&shape.footprint)),
        constraints: Arc::new(constraints),
        uid: "".into(),
        timing: None,
        ..shape.clone()
    }
}

pub fn uid_of(task: u32) -> Uid {
    task.to_compact_string().as_str().into()
}

pub fn task_of(pod: &Pod) -> u32 {
    pod.uid.parse().expect("only tasks are scheduled or evicted")
}

impl Replay<'_> {
    pub(super) fn shape_of(&self, task: u32) -> &Pod {
        &self.shapes[self.scenario.trace.tasks[task as usize].shape as usize]
    }

    pub(super) fn pod(&self, task: u32) -> Pod {
        let (shape, spec) = (self.shape_of(task), &self.scenario.trace.tasks[task as usize]);
        let arrival = self.followers.get(&task).copied().unwrap_or(spec.arrival);
        let timing = self.is_timed.then(|| self.scenario.timing(spec, arrival, self.boot_time));
        let timing = timing.flatten().map(Arc::new);
        let mut pod = Pod { uid: uid_of(task), name: spec.name.clone(), timing, ..shape.clone() };
        if let Some(job) = spec.job.filter(|_| self.scenario.terms.gangs) {
            let key = format_compact!("{}/{}", pod.namespace, job.serial);
            let gang = Gang { key, size: Some(job.pods.get()), ..Gang::default() };
            Arc::make_mut(&mut pod.footprint).gang = Some(gang.into());
        }
        pod
    }

    fn life_of(&self, task: u32) -> Life {
        self.scenario.trace.tasks[task as usize].life
    }

    pub(super) fn arrive(&mut self, task: u32) {
        if self.is_left_out(task) {
            self.log.left_out += 1;
            return;
        }
        if let Life::Until(end) = self.life_of(task) {
            self.unfinished += 1;
            self.expect(end, Event::TaskExpires(task));
        }
        let (pod, cluster) = (self.pod(task), self.engine.cluster());
        let has_room = |name: &&Text| {
            cluster.find(name).is_some_and(|id| cluster.host(id).has_room_for(&pod, |_| false))
        };
        let origin =
            self.scenario.trace.tasks[task as usize].origin.as_ref().filter(|it| it.is_given);
        let home = origin.map(|origin| &origin.node).filter(has_room);
        self.states[task as usize] = State::Pending { since: self.now };
        self.apply(Change::Pod(Pod {
            node: home.cloned(),
            started: home.map(|_| self.date),
            ..pod
        }));
        self.note(|window, engine, now| window.put_pod(engine, &uid_of(task), now));
        home.into_iter().for_each(|node| self.start(task, node));
    }

    /// The engine has placed the task. It runs once the node has booted.
    pub(super) fn start(&mut self, task: u32, node: &Text) {
        self.start_from(self.now, task, node);
    }

    pub(super) fn start_from(&mut self, earliest: Millis, task: u32, node: &Text) {
        let State::Pending { since } = self.states[task as usize] else {
            unreachable!("it was placed twice")
        };
        let (node, stint) = (self.present[node], self.log.stints.len() as u32);
        let started = earliest.max(self.machines[node as usize].ready);
        self.log.stints.push(Stint { task, node, submitted: since, started, ended: NEVER_RAN });
        self.states[task as usize] = State::Placed { stint };
        if let Life::Runs(run_time) = self.life_of(task) {
            self.unfinished += 1;
            self.expect(started + self.varied(task, run_time), Event::StintEnds(stint));
        }
        self.machines[node as usize].pods += 1;
        self.take_cards(task, node);
        self.reassess(node);
    }

    /// From 0 to 1, unless this replay is no variation.
    fn lot(&self, key: u64) -> Option<f64> {
        (self.variation > 0).then(|| fastrand::Rng::with_seed(key ^ self.variation << 48).f64())
    }

    /// The pods of a job come together, and so vary alike.
    fn varied(&self, task: u32, run_time: Millis) -> Millis {
        let lot = self.lot(self.scenario.trace.tasks[task as usize].arrival as u64);
        lot.map_or(run_time, |lot| {
            run_time + (run_time as f64 * VARIATION * (2.0 * lot - 1.0)) as Millis
        })
    }

    /// A service has no run time to vary.
    fn is_left_out(&self, task: u32) -> bool {
        self.lot(task.into()).is_some_and(|lot| lot < VARIATION)
            && !matches!(self.life_of(task), Life::Runs(_))
            && self.shape_of(task).gang().is_none()
    }

    pub(super) fn complete(&mut self, stint: u32) {
        let task = self.log.stints[stint as usize].task;
        // An evicted pod leaves its event behind.
        if self.states[task as usize] == (State::Placed { stint }) {
            self.learn_from(task, self.log.stints[stint as usize].started);
            self.withdraw(task);
            if self.scenario.trace.tasks.get(task as usize + 1).is_some_and(|next| next.follows) {
                self.followers.insert(task + 1, self.now);
                self.arrive(task + 1);
            }
        }
    }

    fn learn_from(&mut self, task: u32, started: Millis) {
        let pod = self.is_timed.then(|| self.engine.cluster().placed(&task.to_compact_string()));
        if let Some(timing) = pod.flatten().and_then(|pod| pod.timing.clone())
            && let Some(kind) = &timing.kind
        {
            self.engine.learn(self.date, kind, self.scenario.past_run(&timing, started, self.now));
        }
    }

    pub(super) fn withdraw(&mut self, task: u32) {
        if self.states[task as usize] != State::Absent {
            self.note(|window, engine, now| window.remove_pod(engine, &uid_of(task), now));
            self.apply(Change::PodGone(uid_of(task)));
            self.stop(task);
            self.unfinished -= usize::from(matches!(self.life_of(task), Life::Until(_)));
            self.states[task as usize] = State::Absent;
        }
    }

    /// Victims go at once, so the pod takes their room with no second attempt.
    pub(super) fn preempt(&mut self, Attempt { pod, evictions, .. }: &Attempt) -> Option<Text> {
        let node = self.engine.nomination(&pod.uid).cloned();
        self.log.preemptions += evictions.len();
        evictions.iter().for_each(|victim| self.evict(task_of(victim)));
        self.apply(Change::Pod(Pod {
            node: node.clone(),
            started: Some(self.date),
            ..Pod::clone(pod)
        }));
        node
    }

    /// Its controller makes another at once.
    pub(super) fn evict(&mut self, task: u32) {
        self.apply(Change::PodGone(uid_of(task)));
        self.stop(task);
        self.apply(Change::Pod(self.pod(task)));
    }

    /// Makes a placed task pending in our own books.
    pub(super) fn stop(&mut self, task: u32) {
        let State::Placed { stint } = self.states[task as usize] else { return };
        self.close_stint(task);
        let Stint { node, submitted, ended, .. } = self.log.stints[stint as usize];
        self.states[task as usize] =
            State::Pending { since: if ended == NEVER_RAN { submitted } else { ended } };
        self.unfinished -= usize::from(matches!(self.life_of(task), Life::Runs(_)));
        self.machines[node as usize].pods -= 1;
        self.return_cards(task, node);
        self.reassess(node);
        self.expect_room();
    }

    pub(super) fn close_stint(&mut self, task: u32) {
        if let State::Placed { stint } = self.states[task as usize] {
            let stint = &mut self.log.stints[stint as usize];
            stint.ended = if stint.started <= self.now { self.now } else { NEVER_RAN };
        }
    }

    pub(super) fn why_pending(&mut self, task: u32) -> Option<String> {
        const MOST_POOLS: usize = 3;
        let (pod, pools) = (self.pod(task), self.scenario.site.pools.iter().enumerate());
        let mut reasons = vec![self.engine.why_pending(&pod.uid)?.trim_end_matches('.').to_owned()];
        for (index, pool) in pools.filter(|(_, pool)| pool.min < pool.max).take(MOST_POOLS) {
            reasons.extend(
                self.objection(index, &pod)
                    .map(|why| format!("pool {} adds none: {why}", pool.name)),
            );
        }
        Some(reasons.join("; "))
    }
}
