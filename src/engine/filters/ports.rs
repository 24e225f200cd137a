//! Host ports.

use crate::engine::cluster::Cluster;
use crate::engine::feasibility::Feasibility;
use crate::engine::rejection::Rejection;
use crate::model::Pod;

pub fn filter(cluster: &Cluster, pod: &Pod, result: &mut Feasibility) {
    if !pod.footprint.host_ports.is_empty() {
        let mut taken = cluster.no_nodes();
        pod.footprint
            .host_ports
            .iter()
            .for_each(|port| cluster.ports.add_clashes(&mut taken, port));
        result.reject(Rejection::PortTaken, taken);
    }
}
