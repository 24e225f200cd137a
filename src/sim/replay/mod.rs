//! Drives the engine through a trace, on a clock that jumps from one event to the next.

mod autoscaler;
mod cards;
mod gangs;
mod nodes;
mod pods;
mod sample;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use anyhow::{Result, ensure};
use foldhash::HashMap;
use jiff::Timestamp;

use super::log::Log;
use super::trace::End;
use super::{Contender, Pilot, Scenario, Window};
use crate::engine::{Change, Engine};
use crate::model::time::{LONGEST, Millis};
use crate::model::{Pod, Text};
use autoscaler::Autoscaler;
use cards::Cards;
use nodes::Machine;
use pods::State;
use sample::Sampler;

const SCHEDULER: &str = "lsmos";
/// Progress is told in steps of this many pods.
const PROGRESS_STEP: usize = 4096;

/// At one time, they happen in this order. Pods arrive and are scheduled before the first review.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    StintEnds(u32),
    /// The task's time is up, whether or not it has started.
    TaskExpires(u32),
    NodeLeaves(u32),
    /// An index among the site's given nodes.
    NodeJoins(u32),
    NodeBoots(u32),
    /// The autoscaler looks at a node that has had little to do.
    Review(u32),
    /// It looks again at those that it had to keep.
    ReviewAll,
}

struct Replay<'a> {
    scenario: &'a Scenario,
    engine: Engine,
    now: Millis,
    date: Timestamp,
    events: BinaryHeap<Reverse<(Millis, Event)>>,
    /// This thread's own copy of each shape, so that no count of references is shared between cores.
    shapes: Vec<Pod>,
    /// Whether the policy has any use for a job's times.
    is_timed: bool,
    variation: u64,
    attempts: usize,
    /// Of the slowest pool, which a job's slack must allow for.
    boot_time: Millis,
    /// When each task came that had to wait for the one before it.
    followers: HashMap<u32, Millis>,
    /// By task.
    states: Vec<State>,
    /// How many of the events to come will end a pod, or start one.
    unfinished: usize,
    /// By the index in the log, like the next.
    machines: Vec<Machine>,
    present: HashMap<Text, u32>,
    autoscaler: Autoscaler,
    cards: Cards,
    sampler: Sampler,
    pilot: Option<(Box<dyn Pilot>, Window)>,
    log: Log,
}

/// It hears how many more pods have arrived, and ends the replay with an error.
pub type Progress<'a> = &'a dyn Fn(usize) -> Result<()>;

pub fn replay(scenario: &Scenario, contender: &Contender, progress: Progress) -> Result<Log> {
    let mut replay = Replay::new(scenario, contender);
    let trace = &scenario.trace;
    let mut arrivals = trace.tasks.iter().map(|task| task.arrival).zip(0u32..).peekable();
    replay.open_site();
    loop {
        replay.handle_events(|event| event < Event::Review(0));
        while let Some((_, task)) = arrivals.next_if(|&(arrival, _)| arrival <= replay.now) {
            if !trace.tasks[task as usize].follows {
                replay.arrive(task);
            }
            if (task as usize + 1).is_multiple_of(PROGRESS_STEP) {
                progress(PROGRESS_STEP)?;
            }
        }
        replay.schedule(progress)?;
        replay.handle_events(|event| event >= Event::Review(0));
        replay.schedule(progress)?;
        if let Some((pilot, window)) = &mut replay.pilot {
            replay.log.tuning.extend(pilot.steer(&mut replay.engine, window, replay.date));
        }

        let arrival = arrivals.peek().map(|&(arrival, _)| arrival);
        let look = replay.next_look();
        let next =
            [arrival, look, replay.next_event()].into_iter().flatten().min().unwrap_or(Millis::MAX);
        // A gang that services keep out would go on trying for ever.
        let will_let_go = replay.engine.backlog().held > 0 || replay.engine.is_collecting();
        let is_busy = arrival.or(look.filter(|_| will_let_go)).is_some() || replay.unfinished > 0;
        match trace.end {
            End::Cut(end) if next > end => break replay.advance(end),
            End::NotBefore(end) if !is_busy && next > end => {
                break replay.advance(end.max(replay.now));
            }
            _ => ensure!(next <= 2 * LONGEST, "the queue would take centuries to drain; add nodes"),
        }
        replay.advance(next);
    }
    progress(trace.tasks.len() % PROGRESS_STEP)?;
    Ok(replay.finish())
}

impl<'a> Replay<'a> {
    fn new(scenario: &'a Scenario, contender: &Contender) -> Self {
        let trace = &scenario.trace;
        let (mut engine, date) = (
            Engine::for_replay(SCHEDULER).with_agents(contender.agents.clone()),
            trace.calendar.date(trace.begin),
        );
        for (name, policy) in &contender.policies {
            engine.apply(date, Change::Policy(name.clone(), Some(policy.clone())));
        }
        for news in &trace.surroundings.facts {
            engine.apply(date, Change::Fact(news.clone()));
        }
        Self {
            pilot: contender.pilot.map(|pilot| (pilot(contender), Window::new(&engine, date))),
            scenario,
            engine,
            now: trace.begin,
            date,
            events: BinaryHeap::new(),
            shapes: trace
                .shapes
                .iter()
                .map(|shape| pods::own_copy(&shape.pod, contender))
                .collect(),
            is_timed: contender.baseline().is_none(),
            variation: contender.variation,
            attempts: 0,
            boot_time: scenario
                .site
                .pools
                .iter()
                .filter(|it| it.min < it.max)
                .map(|it| it.boot_time)
                .max()
                .unwrap_or(0),
            followers: HashMap::default(),
            states: vec![State::Absent; trace.tasks.len()],
            unfinished: 0,
            machines: Vec::new(),
            present: HashMap::default(),
            autoscaler: Autoscaler::new(scenario),
            cards: Cards::default(),
            sampler: Sampler::new(trace.tasks.len()),
            log: Log { stints: Vec::with_capacity(trace.tasks.len()), ..Log::default() },
        }
    }

    fn advance(&mut self, now: Millis) {
        (self.now, self.date) = (now, self.scenario.trace.calendar.date(now));
    }

    fn apply(&mut self, change: Change) {
        self.engine.apply(self.date, change);
    }

    /// Tells the pilot's window, if there is one.
    fn note(&mut self, tell: impl FnOnce(&mut Window, &Engine, Timestamp)) {
        if let Some((_, window)) = &mut self.pilot {
            tell(window, &self.engine, self.date);
        }
    }

    fn expect(&mut self, time: Millis, event: Event) {
        self.events.push(Reverse((time, event)));
    }

    fn next_event(&self) -> Option<Millis> {
        self.events.peek().map(|&Reverse((time, _))| time)
    }

    /// When the engine will next look at a job that it holds, or at a gang.
    fn next_look(&self) -> Option<Millis> {
        let backlog = self.engine.backlog();
        let alarm = self.engine.next_alarm().filter(|_| backlog.held + backlog.in_gangs > 0)?;
        Some(self.now + (self.date.duration_until(alarm).as_millis() as Millis).max(1))
    }

    fn handle_events(&mut self, is_wanted: fn(Event) -> bool) {
        while let Some(&Reverse((time, event))) = self.events.peek()
            && time <= self.now
            && is_wanted(event)
        {
            self.events.pop();
            match event {
                Event::StintEnds(stint) => self.complete(stint),
                Event::TaskExpires(task) => self.withdraw(task),
                Event::NodeLeaves(node) => self.lose(node),
                Event::NodeJoins(given) => self.join_given(given as usize),
                Event::NodeBoots(node) => self.boot(node),
                Event::Review(node) => self.review(node),
                Event::ReviewAll => self.review_all(),
            }
        }
    }

    fn schedule(&mut self, progress: Progress) -> Result<()> {
        while let Some(attempt) = self.engine.attempt(self.date) {
            self.attempts += 1;
            if self.attempts.is_multiple_of(PROGRESS_STEP) {
                progress(0)?;
            }
            let task = pods::task_of(&attempt.pod);
            match attempt.pod.gang() {
                Some(gang) if attempt.node.is_none() => {
                    self.make_room_for(gang, &attempt.evictions);
                    continue;
                }
                Some(_) => {}
                None => self.sampler.consider(&mut self.engine, self.date, task, &attempt),
            }
            let node = match attempt.node {
                None if attempt.held.is_some() => None,
                None if attempt.evictions.is_empty() => self.find_new_node(task),
                None => self.preempt(&attempt),
                node => node,
            };
            if let Some(node) = node {
                self.engine.confirm(self.date, &attempt.pod.uid);
                self.start(task, &node);
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Log {
        let is_pending = |state: &State| matches!(state, State::Pending { .. });
        let stranded = self.states.iter().position(is_pending).map(|task| task as u32);
        self.log.held = self.engine.backlog().held;
        self.log.stranded = stranded
            .filter(|_| self.log.held == 0)
            .and_then(|task| Some((task, self.why_pending(task)?)));
        self.log.horizon = self.now;
        let lingers = matches!(self.scenario.trace.end, End::NotBefore(_));
        for task in 0..self.states.len() as u32 {
            if lingers { self.withdraw(task) } else { self.close_stint(task) }
        }
        // The autoscaler takes as long to remove the last nodes as it did the others.
        while let Some(next) =
            self.next_event().filter(|_| lingers && self.scenario.site.can_scale())
        {
            self.advance(next);
            self.handle_events(|_| true);
        }
        let mut log = self.log;
        for node in log.nodes.iter_mut().filter(|node| node.life.end == Millis::MAX) {
            node.life.end = log.horizon.max(node.life.start);
        }
        log.stints.retain(|stint| stint.ended != pods::NEVER_RAN);
        Log { sample: self.sampler.best(), ..log }
    }
}
