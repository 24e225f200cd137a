//! Chooses among offered nodes, and remembers each choice until the pod is seen bound.
//!
//! kube-scheduler asks about the next pod before it has bound the last, and never says when it has
//! given an attempt up.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use jiff::Timestamp;

use super::protocol::Name;
use crate::engine::{Attempt, Change, Engine};
use crate::k8s::api::{Event, Subject};
use crate::k8s::convert::{self, Converted};
use crate::k8s::wire;
use crate::model::{Text, Uid};

/// Long enough for most volumes. A pick that is kept too long or too briefly only skews the ranking.
const LONGEST_HOLD: Duration = Duration::from_secs(120);

const CANNOT_HOLD: &str = "an extender cannot hold a pod for its lsmos.io/deadline, so this one \
                           starts at once; run lsmos as a scheduler for that";

const CANNOT_GANG: &str = "an extender cannot start a gang together, so this pod is placed on its \
                           own; run lsmos as a scheduler for that";

#[derive(Default)]
pub struct Picks(HashMap<Uid, Pick>);

struct Pick {
    node: Text,
    why: String,
    made: Instant,
}

/// Nodes are given by their place in the offer.
#[derive(Default)]
pub struct Judgement {
    pub winner: Option<usize>,
    /// Those that we know too little about, which are kube-scheduler's to judge.
    pub unjudged: Vec<usize>,
    pub warnings: Vec<Event>,
}

impl Judgement {
    pub fn abstaining(offered: &[Name]) -> Self {
        Self { unjudged: (0..offered.len()).collect(), ..Self::default() }
    }
}

impl Picks {
    pub fn judge(&mut self, engine: &mut Engine, pod: wire::Pod, offered: &[Name]) -> Judgement {
        if pod.unreadable.is_some() {
            return Judgement::abstaining(offered);
        }
        let (mut known, mut judgement) = (engine.cluster().no_nodes(), Judgement::default());
        for (place, Name(name)) in offered.iter().enumerate() {
            match engine.cluster().find(name) {
                Some(node) => known.insert(node),
                None => judgement.unjudged.push(place),
            }
        }
        let Converted { value: pod, warnings } = convert::pod(pod);
        let pod = pod.identified();
        let Attempt { pod, node, decision, .. } = engine.pick_among(Timestamp::now(), pod, &known);
        let Some(node) = node else { return Judgement::abstaining(offered) };
        judgement.winner = offered.iter().position(|Name(name)| *name == *node);

        let why = engine.policies().account_for(&pod, &decision);
        if self.0.insert(pod.uid.clone(), Pick { node, why, made: Instant::now() }).is_none() {
            let invalid =
                (!warnings.is_empty()).then(|| ("InvalidAnnotation", warnings.join("; ")));
            let unknown = engine.policies().warning(&pod).map(|text| ("UnknownPolicy", text));
            let unheld = pod.has_deadline().then(|| ("CannotHold", CANNOT_HOLD.into()));
            let alone = pod.gang().map(|_| ("CannotEnforceGang", CANNOT_GANG.into()));
            let event =
                |(reason, text): (_, String)| Event::warn(Subject::from(&*pod), reason, &text);
            judgement
                .warnings
                .extend([invalid, unknown, unheld, alone].into_iter().flatten().map(event));
        }
        judgement
    }

    /// The pod is about to be bound to `node`. Returns why.
    pub fn confirm(&mut self, engine: &mut Engine, uid: &str, node: &Text) -> String {
        const OVERRULED: &str = "kube-scheduler chose this node";
        let Some(pick) = self.0.get_mut(uid) else { return OVERRULED.into() };
        if pick.node != *node {
            engine.move_pick(Timestamp::now(), uid, node);
            (pick.node, pick.why) = (node.clone(), OVERRULED.into());
        }
        pick.why.clone()
    }

    pub fn withdraw(&mut self, engine: &mut Engine, uid: &str) {
        if engine.is_picked(uid) {
            engine.apply(Timestamp::now(), Change::PodGone(uid.into()));
        }
        self.0.remove(uid);
    }

    /// Drops the picks that have been settled, or held too long.
    pub fn sweep(&mut self, engine: &mut Engine, now: Instant) {
        let is_over = |(uid, pick): &(&Uid, &Pick)| {
            !engine.is_picked(uid) || now.duration_since(pick.made) > LONGEST_HOLD
        };
        let over: Vec<Uid> = self.0.iter().filter(is_over).map(|(uid, _)| uid.clone()).collect();
        over.iter().for_each(|uid| self.withdraw(engine, uid));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_pick_outlasts_news_of_the_pending_pod_but_not_its_time() {
        let (mut engine, mut picks) = (Engine::new("lsmos"), Picks::default());
        let node = from_value(json!({"metadata": {"name": "a"}})).unwrap();
        engine.apply(Timestamp::now(), Change::Node(convert::node(node).value));
        let pod = || from_value::<wire::Pod>(json!({"metadata": {"uid": "u"}})).unwrap();
        assert_eq!(picks.judge(&mut engine, pod(), &[Name("a".into())]).winner, Some(0));

        engine.apply(Timestamp::now(), Change::Pod(convert::pod(pod()).value));
        picks.sweep(&mut engine, Instant::now());
        assert_eq!(engine.cluster().placed_count(), 1);
        picks.sweep(&mut engine, Instant::now() + 2 * LONGEST_HOLD);
        assert_eq!((engine.cluster().placed_count(), picks.0.len()), (0, 0));
    }
}
