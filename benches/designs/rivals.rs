//! The paper's two designs. Both take tasks by priority and then by age, pass over those that do not
//! fit, and choose the lowest E-PVM score among a sample of the machines that do.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use lsmos::model::time::{Millis, SECOND};
use lsmos::model::{Footprint, Lifetime};
use lsmos::sim::Scenario;
use lsmos::sim::log::{Log, Stint};
use lsmos::sim::trace::End;

const SCHEDULERS: usize = 5;
const SAMPLE: usize = 20;
/// Google's priorities from here up are for production.
const PRODUCTION: i32 = 9;
/// Of the E-PVM cost, as in lsmos's `headroom`.
const BASE: f64 = 1024.0;

#[derive(Clone, Copy)]
pub enum Design {
    /// One scheduler sees the true state, takes services and production tasks, and preempts. Each of
    /// the others takes a share of the rest, and reads all machines only this often. In between it
    /// knows its own placements, and the state of a machine that has refused one, after which it
    /// tries another at once.
    Hybrid(Millis),
    /// All see the true state, and preempt. So five decide as one would.
    Agents,
}

/// Millicores and bytes.
type Room = [i64; 2];

struct Cell<'a> {
    scenario: &'a Scenario,
    rng: Rng,
    now: Millis,
    /// By machine, like the next. One that is absent has less than no room.
    free: Vec<Room>,
    stints: Vec<Vec<usize>>,
    /// What each distributed scheduler takes to be free.
    views: Vec<Vec<Room>>,
    design: Design,
    /// By shape and scheduler, so that one failure stands for the rest.
    lines: BTreeMap<(u32, Option<usize>), Line>,
    /// The first task of each line that has yet to fail in this second.
    turns: BTreeSet<(Reverse<i32>, u32)>,
    /// By machine: when it last gained room.
    freed: Vec<Millis>,
    /// When each stint that runs will end.
    ends: BTreeSet<(Millis, usize)>,
    log: Log,
}

#[derive(Default)]
struct Line {
    tasks: BTreeSet<u32>,
    /// No machine would do then, so by the true state only those that have gained room since can.
    failed: Millis,
}

const ABSENT: Room = [-1; 2];

pub fn replay(scenario: &Scenario, design: Design, seed: u64) -> Log {
    let (trace, machines) = (&scenario.trace, &scenario.site.given);
    let (End::Cut(end) | End::NotBefore(end)) = trace.end;
    let (free, stints) = (vec![ABSENT; machines.len()], vec![Vec::new(); machines.len()]);
    let ((lines, turns, ends, log), freed) = (Default::default(), vec![0; machines.len()]);
    let (rng, views) = (Rng::with_seed(seed), vec![free.clone(); SCHEDULERS - 1]);
    let mut cell = Cell {
        scenario,
        rng,
        now: trace.begin,
        free,
        stints,
        views,
        design,
        lines,
        turns,
        freed,
        ends,
        log,
    };
    let mut arrivals = trace.tasks.iter().zip(0..).peekable();
    for now in (trace.begin..=end).step_by(SECOND as usize) {
        cell.now = now;
        while let Some(&(_, stint)) = cell.ends.first().filter(|&&(end, _)| end <= now) {
            cell.stop(stint);
        }
        for (nth, machine) in machines.iter().enumerate().filter(|(_, it)| !it.life.is_empty()) {
            if machine.life.start == now {
                (cell.free[nth], cell.freed[nth]) = (cell.size(nth), now);
            } else if machine.life.end == now {
                cell.log.lost += cell.evict(cell.stints[nth].clone());
                cell.free[nth] = ABSENT;
            }
        }
        while let Some((_, task)) = arrivals.next_if(|(task, _)| task.arrival <= now) {
            cell.enqueue(task);
        }
        cell.schedule();
    }
    cell.now = end;
    cell.stints.concat().into_iter().for_each(|stint| cell.stop(stint));
    cell.log
}

impl<'a> Cell<'a> {
    fn footprint(&self, task: u32) -> &'a Footprint {
        &self.scenario.trace.pod_of(&self.scenario.trace.tasks[task as usize]).footprint
    }

    fn size(&self, machine: usize) -> Room {
        let size = &self.scenario.site.given[machine].node.allocatable;
        [size.cpu, size.memory]
    }

    /// With the view of the distributed scheduler that takes it, if one does.
    fn line_of(&mut self, task: u32) -> (&mut Line, Option<usize>) {
        let is_central = matches!(self.design, Design::Agents) || is_central(self.footprint(task));
        let view = (!is_central).then_some(task as usize % self.views.len());
        let shape = self.scenario.trace.tasks[task as usize].shape;
        (self.lines.entry((shape, view)).or_default(), view)
    }

    fn enqueue(&mut self, task: u32) {
        self.line_of(task).0.tasks.insert(task);
        self.call(task);
    }

    fn call(&mut self, task: u32) {
        self.turns.insert((Reverse(self.footprint(task).priority), task));
    }

    fn schedule(&mut self) {
        if let Design::Hybrid(period) = self.design {
            for (view, nth) in self.views.iter_mut().zip(0..) {
                let offset = period / SECOND * nth / (SCHEDULERS as Millis - 1) * SECOND;
                let age = self.now - self.scenario.trace.begin;
                if age == 0 || age % period == offset {
                    view.clone_from(&self.free);
                }
            }
        }
        self.lines.retain(|_, line| !line.tasks.is_empty());
        let firsts =
            Vec::from_iter(self.lines.values().flat_map(|line| line.tasks.first().copied()));
        firsts.into_iter().for_each(|task| self.call(task));
        while let Some((_, task)) = self.turns.pop_first() {
            let (now, (line, view)) = (self.now, self.line_of(task));
            let since = if view.is_none() { line.failed } else { 0 };
            let machines = (0..self.free.len()).filter(|&machine| self.freed[machine] >= since);
            match self.place(task, view, Vec::from_iter(machines)) {
                true => self
                    .line_of(task)
                    .0
                    .tasks
                    .first()
                    .copied()
                    .into_iter()
                    .for_each(|next| self.call(next)),
                false => self.line_of(task).0.failed = now,
            }
        }
    }

    /// Returns whether there was a machine to try.
    fn place(&mut self, task: u32, view: Option<usize>, machines: Vec<usize>) -> bool {
        let (pod, needs) = (self.footprint(task), needs(self.footprint(task)));
        let seen = view.map_or(&self.free, |view| &self.views[view]);
        let is_feasible = |&it: &usize| fits(needs, seen[it]) && !self.has_sibling(it, pod);
        let feasible = Vec::from_iter(machines.iter().copied().filter(is_feasible));
        let sample = self.rng.choose_multiple(feasible, SAMPLE);
        let score = |&machine: &usize| -> f64 {
            let cost = |nth: usize, free: i64| {
                BASE.powf(1.0 - free as f64 / self.size(machine)[nth] as f64)
            };
            (0..2)
                .map(|nth| {
                    cost(nth, seen[machine][nth] - needs[nth]) - cost(nth, seen[machine][nth])
                })
                .sum()
        };
        let best = sample.into_iter().min_by(|a, b| score(a).total_cmp(&score(b)));
        let Some(machine) = best.or_else(|| view.is_none().then(|| self.preempt(pod, machines))?)
        else {
            return false;
        };
        if fits(needs, self.free[machine]) {
            self.start(task, machine);
        }
        view.into_iter().for_each(|view| self.views[view][machine] = self.free[machine]);
        true
    }

    /// The tasks of some jobs must be on different machines.
    fn has_sibling(&self, machine: usize, pod: &Footprint) -> bool {
        let others = self.stints[machine].iter().map(|&stint| self.log.stints[stint].task);
        !pod.host_ports.is_empty()
            && others.map(|other| self.footprint(other)).any(|it| it.host_ports == pod.host_ports)
    }

    /// Of a sample of the machines where it would help, on the one with the fewest and lowest victims.
    fn preempt(&mut self, pod: &Footprint, machines: Vec<usize>) -> Option<usize> {
        let lowest_first = |machine: usize| {
            let of = |&stint: &usize| (self.footprint(self.log.stints[stint].task), stint);
            let lower =
                self.stints[machine].iter().map(of).filter(|(it, _)| it.priority < pod.priority);
            let mut lower = Vec::from_iter(lower);
            lower.sort_by_key(|&(it, stint)| (it.priority, Reverse(stint)));
            let mut free = self.free[machine];
            let last = lower.iter().position(|(victim, _)| {
                free = [0, 1].map(|nth| free[nth] + needs(victim)[nth]);
                fits(needs(pod), free)
            })?;
            let victims = Vec::from_iter(lower[..=last].iter().map(|&(_, stint)| stint));
            (!self.has_sibling(machine, pod))
                .then(|| (lower[last].0.priority, last, machine, victims))
        };
        let options = Vec::from_iter(machines.into_iter().filter_map(lowest_first));
        let (.., machine, victims) = self.rng.choose_multiple(options, SAMPLE).into_iter().min()?;
        self.log.preemptions += self.evict(victims);
        Some(machine)
    }

    fn start(&mut self, task: u32, machine: usize) {
        let (pod, stint, now) = (self.footprint(task), self.log.stints.len(), self.now);
        self.line_of(task).0.tasks.remove(&task);
        let end = self.scenario.trace.tasks[task as usize].life.end(now).unwrap_or(Millis::MAX);
        self.log.stints.push(Stint {
            task,
            node: machine as u32,
            submitted: now,
            started: now,
            ended: end,
        });
        self.ends.insert((end, stint));
        self.stints[machine].push(stint);
        self.free[machine] = [0, 1].map(|nth| self.free[machine][nth] - needs(pod)[nth]);
    }

    fn stop(&mut self, stint: usize) {
        let Stint { task, node, ended, .. } = self.log.stints[stint];
        let (machine, freed) = (node as usize, needs(self.footprint(task)));
        self.ends.remove(&(ended, stint));
        (self.log.stints[stint].ended, self.freed[machine]) = (self.now, self.now);
        self.stints[machine].retain(|&other| other != stint);
        self.free[machine] = [0, 1].map(|nth| self.free[machine][nth] + freed[nth]);
    }

    /// They start over. Returns how many they were.
    fn evict(&mut self, stints: Vec<usize>) -> usize {
        for &stint in &stints {
            self.stop(stint);
            self.enqueue(self.log.stints[stint].task);
        }
        stints.len()
    }
}

pub fn is_central(pod: &Footprint) -> bool {
    pod.priority >= PRODUCTION || pod.lifetime == Lifetime::Service
}

fn needs(pod: &Footprint) -> Room {
    [pod.requests.cpu, pod.requests.memory]
}

fn fits(needs: Room, free: Room) -> bool {
    needs[0] <= free[0] && needs[1] <= free[1]
}
