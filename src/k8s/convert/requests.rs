//! A pod's effective requests, by the rules of Kubernetes 1.34's `PodRequests`, and 1.36's for a
//! resize of the whole pod.
//!
//! Sums are exact, and rounded up once for the whole pod.

use std::ops::Add;

use smallvec::SmallVec;

use crate::k8s::wire::{Container, Pod, Quantities, Requirements};
use crate::model::{Quantity, Resource, Resources, Text};

/// What ranking counts for a container that names no CPU, or no memory.
const STAND_INS: [(Text, Quantity); 2] = [
    (Text::const_new("cpu"), Quantity::from_thousandths(100)),
    (Text::const_new("memory"), Quantity::from_thousandths((200 << 20) * 1000)),
];

/// What fit counts.
pub fn effective(pod: &Pod) -> Resources {
    let mut requests = rounded(&total(pod, &[]).0);
    requests.pods = 1;
    requests
}

/// What ranking counts.
pub fn ranked(pod: &Pod) -> Resources {
    rounded(&total(pod, &STAND_INS).0)
}

pub fn rounded(amounts: &[(Text, Quantity)]) -> Resources {
    let resources = amounts.iter().map(|(name, quantity)| (Resource::named(name), *quantity));
    resources.map(|(resource, quantity)| (resource.clone(), resource.amount_of(quantity))).collect()
}

fn total(pod: &Pod, stand_ins: &[(Text, Quantity)]) -> Amounts {
    let requests_of = |container, resizable| {
        let mut requests = container_requests(pod, container, resizable);
        requests.merge(stand_ins, |named, _| named);
        requests
    };
    let (mut running, mut start_up_peak) = (Amounts::default(), Amounts::default());
    for container in &pod.spec.init_containers {
        // An init container runs beside the sidecars listed before it.
        let mut together = requests_of(container, container.is_sidecar());
        together.merge(&running.0, Quantity::add);
        start_up_peak.merge(&together.0, Quantity::max);
        if container.is_sidecar() {
            running = together;
        }
    }
    for container in &pod.spec.containers {
        running.merge(&requests_of(container, true).0, Quantity::add);
    }
    running.merge(&start_up_peak.0, Quantity::max);

    let (asked, status) = (&pod.spec.resources.requests, &pod.status);
    let is_shared = |(name, _): &&(Text, Quantity)| {
        matches!(name.as_str(), "cpu" | "memory") || name.starts_with("hugepages-")
    };
    if asked.0.iter().any(|request| is_shared(&request)) {
        let granted = status.resources.as_ref().map(|it| (it, &status.allocated_resources));
        running.merge(held(pod, asked, granted).0.iter().filter(is_shared), |_, shared| shared);
    }
    running.merge(&pod.spec.overhead.0, Quantity::add);
    running
}

fn container_requests(pod: &Pod, container: &Container, resizable: bool) -> Amounts {
    let mut statuses =
        pod.status.container_statuses.iter().chain(&pod.status.init_container_statuses);
    let status = statuses.find(|status| resizable && status.name == container.name);
    let granted = status.and_then(|it| Some((it.resources.as_ref()?, &it.allocated_resources)));
    held(pod, &container.resources.requests, granted)
}

/// While a resize is in flight, a pod or container holds the most that it has or has been promised.
fn held(pod: &Pod, asked: &Quantities, granted: Option<(&Requirements, &Quantities)>) -> Amounts {
    let mut amounts = Amounts::default();
    let mut hold = |quantities: &Quantities| amounts.merge(&quantities.0, Quantity::max);
    if let Some((actual, allocated)) = granted {
        hold(&actual.requests);
        hold(allocated);
        if pod.condition("PodResizePending").is_some_and(|resize| resize.reason == "Infeasible") {
            return amounts;
        }
    }
    hold(asked);
    amounts
}

/// Unlike [`Resources`], this is exact, and tells a request of 0 from none.
#[derive(Default)]
struct Amounts(SmallVec<(Text, Quantity), 3>);

impl Amounts {
    /// Takes in `others`, and combines the two amounts where both name a resource.
    fn merge<'a>(
        &mut self,
        others: impl IntoIterator<Item = &'a (Text, Quantity)>,
        combine: fn(Quantity, Quantity) -> Quantity,
    ) {
        for (name, theirs) in others {
            match self.0.iter_mut().find(|(listed, _)| listed == name) {
                Some((_, ours)) => *ours = combine(*ours, *theirs),
                None => self.0.push((name.clone(), *theirs)),
            }
        }
    }
}
