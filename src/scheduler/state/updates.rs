//! What the watches report, into the engine.

use anyhow::Result;
use jiff::Timestamp;
use tracing::warn;

use super::Scheduler;
use crate::engine::Change;
use crate::k8s::api::{Subject, Update};
use crate::k8s::convert::{self, Blame, Converted};
use crate::k8s::policy::PolicyObject;
use crate::k8s::wire;
use crate::model::{Kind, News, Pod, Text};
use crate::scheduler::ticket::Ticket;

impl Scheduler {
    pub fn on_policy(&mut self, update: Update<PolicyObject>) {
        match update {
            Update::Listing => self.policies.begin_list(),
            Update::Listed => self.policies.end_list(),
            Update::Failed(failure) => self.policies.fail(&failure),
            Update::Gone(object) => self.policies.remove(object.metadata.name),
            Update::Put(object) => {
                let verdict = self.policies.put(&object);
                if !self.dry_run {
                    self.outbox.write_verdict(object, verdict);
                }
            }
        }
        self.apply_policies();
    }

    pub(super) fn apply_policies(&mut self) {
        for change in self.policies.take_changes() {
            self.engine.apply(Timestamp::now(), change);
        }
    }

    pub fn on_node(&mut self, update: Update<wire::Node>) -> Result<()> {
        match update {
            Update::Listing => {
                self.nodes.begin(self.engine.cluster().hosts().map(|(_, host)| &*host.node.name));
            }
            Update::Listed => self.nodes.end().into_iter().for_each(|name| self.remove_node(name)),
            Update::Failed(failure) => self.nodes.fail(failure)?,
            Update::Gone(node) => self.remove_node(node.metadata.name),
            Update::Put(node) => self.put_node(node),
        }
        Ok(())
    }

    fn put_node(&mut self, node: wire::Node) {
        let subject = Subject::node(&node.metadata);
        let Converted { value: node, warnings } = convert::node(node);
        self.nodes.saw(&node.name);
        let warning = warnings.join("; ");
        if warning.is_empty() {
            self.node_warnings.remove(&node.name);
        } else if self.node_warnings.insert(node.name.clone(), warning.clone()).as_ref()
            != Some(&warning)
        {
            self.warn(subject, "InvalidAnnotation", &warning);
        }
        self.apply(Change::Node(node));
    }

    fn remove_node(&mut self, name: Text) {
        self.node_warnings.remove(&name);
        self.apply(Change::NodeGone(name));
    }

    pub fn on_fact(&mut self, kind: Kind, update: Update<News>) -> Result<()> {
        let listing = &mut self.facts[kind as usize];
        self.volumes_may_have_moved = true;
        match update {
            Update::Listing => listing.begin(self.engine.cluster().fact_keys(kind)),
            Update::Listed => {
                listing.end().iter().for_each(|key| self.apply(Change::Fact(News::gone(kind, key))))
            }
            Update::Failed(failure) => listing.fail(failure)?,
            Update::Gone(news) => self.apply(Change::Fact(News { fact: None, ..news })),
            Update::Put(news) => {
                listing.saw(&news.key);
                self.apply(Change::Fact(news));
            }
        }
        Ok(())
    }

    /// The watch of live pods reports whatever goes wrong with this one.
    pub fn on_failed_pod(&mut self, update: Update<wire::FailedPod>) {
        let Update::Put(wire::FailedPod(pod)) = update else { return };
        let now = Timestamp::now();
        let Some(blame) = convert::blame(&pod, now) else { return };
        if self.failed_pods.insert(pod.metadata.uid, now + Blame::SOON).is_none() {
            if blame == Blame::Rejected {
                self.metrics.kubelet_rejected(pod.spec.scheduler_name == self.name);
            }
            let by_kubelet = blame != Blame::QuickExit;
            self.apply(Change::NodeFailedPod { node: pod.spec.node_name, by_kubelet });
        }
    }

    pub fn on_pod(&mut self, update: Update<wire::Pod>) -> Result<()> {
        match update {
            Update::Listing => {
                let placed = self.engine.cluster().pod_uids();
                self.pods.begin(placed.chain(self.tickets.keys()).map(|uid| &**uid));
            }
            Update::Listed => self.pods.end().iter().for_each(|uid| self.remove_pod(uid)),
            Update::Failed(failure) => self.pods.fail(failure)?,
            Update::Gone(pod) => self.remove_pod(&pod.metadata.uid),
            Update::Put(pod) => self.put_pod(pod),
        }
        Ok(())
    }

    fn put_pod(&mut self, pod: wire::Pod) {
        self.pods.saw(&pod.metadata.uid);
        if pod.is_bound() {
            self.tickets.remove(&*pod.metadata.uid);
            if let Some(why) = &pod.unreadable {
                let (meta, node) = (&pod.metadata, &pod.spec.node_name);
                warn!(
                    "cannot read pod {}/{}, so {node} counts as full: {why}",
                    meta.namespace, meta.name
                );
            }
        } else if pod.spec.scheduler_name == self.name {
            return self.put_pending_pod(pod);
        }
        self.apply(Change::Pod(convert::pod(pod).value));
    }

    fn put_pending_pod(&mut self, pod: wire::Pod) {
        let entry = self.tickets.entry(pod.metadata.uid.as_str().into());
        let ticket = entry.or_insert_with_key(|uid| Ticket::new(uid.clone(), &pod));
        ticket.observe(&pod);
        let uid = ticket.pod.uid.clone();

        let Converted { value: pod, warnings } = convert::pod(pod);
        if pod.terminating {
            ticket.set_binding();
            self.warn_once(&uid, "FailedScheduling", &format!("skip schedule deleting pod: {pod}"));
        } else if !warnings.is_empty() {
            self.warn_once(&uid, "InvalidAnnotation", &warnings.join("; "));
        }
        self.apply(Change::Pod(Pod { uid: uid.clone(), ..pod }));
        if let Some(ticket) = self.tickets.get_mut(&uid) {
            ticket.pod.nominated_node = self.engine.nomination(&uid).cloned();
        }
        self.queue_condition(&uid);
    }

    fn remove_pod(&mut self, uid: &str) {
        self.tickets.remove(uid);
        self.apply(Change::PodGone(uid.into()));
    }
}
