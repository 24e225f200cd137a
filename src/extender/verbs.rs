//! The four verbs. An error here means that the request is malformed.

use std::cell::RefCell;

use anyhow::{Result, ensure};
use serde_json::{from_str, to_string};
use tracing::debug;

use super::notices::Notices;
use super::picks::{Judgement, Picks};
use super::protocol::{BindRequest, BindResult, HostScore, Name, Offer, Preemptions, TOP_SCORE};
use crate::engine::Proposal;
use crate::k8s::api::{Api, Binding, PodVersion};
use crate::live::{Notice, View};

pub struct Extender {
    pub api: Api,
    pub notices: Notices,
    pub state: RefCell<State>,
}

pub struct State {
    pub view: View,
    pub picks: Picks,
    /// A view that is a little stale still ranks well, but a first one that is half read does not.
    pub was_synced: bool,
}

impl Extender {
    /// Keeps only the winner, so that kube-scheduler has nothing to score.
    pub fn filter(&self, body: &str) -> Result<String> {
        let offer: Offer = from_str(body)?;
        let Judgement { winner, mut unjudged, .. } = self.judge(&offer, &offer.names()?)?;
        unjudged.splice(..0, winner);
        Ok(to_string(&offer.keeping(&unjudged))?)
    }

    /// A node that is left out scores 0.
    pub fn prioritize(&self, body: &str) -> Result<String> {
        let offer: Offer = from_str(body)?;
        let names = offer.names()?;
        let winner = self.judge(&offer, &names)?.winner;
        let score = winner.map(|place| HostScore { host: &names[place].0, score: TOP_SCORE });
        Ok(to_string(score.as_slice())?)
    }

    fn judge(&self, offer: &Offer, names: &[Name]) -> Result<Judgement> {
        let pod = offer.pod()?;
        let State { view, picks, was_synced } = &mut *self.state.borrow_mut();
        let mut judgement = match was_synced {
            true => picks.judge(&mut view.engine, pod, names),
            false => Judgement::abstaining(names),
        };
        judgement.warnings.drain(..).for_each(|event| self.notices.send(Notice::Event(event)));
        Ok(judgement)
    }

    pub fn preempt(&self, body: &str) -> Result<String> {
        let mut by_node = from_str::<Preemptions>(body)?.by_node()?;
        let proposals = by_node.0.iter().map(|(node, victims)| Proposal {
            node,
            victims: victims.pods.iter().flatten().map(|victim| &*victim.uid).collect(),
            broken_budgets: victims.broken_budgets,
        });
        let proposals: Vec<_> = proposals.collect();
        if let Some(best) = self.state.borrow().view.engine.choose_proposal(&proposals) {
            by_node.0.retain(|node, _| *node == best);
        }
        Ok(to_string(&Preemptions::of(by_node))?)
    }

    /// kube-scheduler holds the pod's room, so a bind whose outcome is unknown is its to settle.
    pub async fn bind(&self, body: &str) -> Result<String> {
        let BindRequest { pod_name: name, pod_namespace: namespace, pod_uid: uid, node } =
            from_str(body)?;
        let fields =
            [("PodName", &name), ("PodNamespace", &namespace), ("PodUID", &uid), ("Node", &node)];
        for (field, value) in fields {
            ensure!((1..=253).contains(&value.len()), "{field} must have 1 to 253 characters");
        }
        let decision = {
            let State { view, picks, .. } = &mut *self.state.borrow_mut();
            picks.confirm(&mut view.engine, &uid, &node)
        };
        debug!("binding {namespace}/{name} to {node} ({decision})");
        let pod = PodVersion { namespace, name, uid: uid.as_str().into(), ..PodVersion::default() };
        let failure = self.api.try_bind(&Binding { pod, node, decision }).await.err();
        if let Some(failure) = &failure {
            failure.log();
            let State { view, picks, .. } = &mut *self.state.borrow_mut();
            picks.withdraw(&mut view.engine, &uid);
        }
        Ok(to_string(&BindResult { error: failure.map(|it| it.to_string()) })?)
    }
}
