//! What can go wrong.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::Signal;

use super::{Scene, burst, create_at_last};
use crate::objects::{POLICIES, node_path, pod_path};
use crate::{Api, Fault};

const CRD: &str =
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/schedulingpolicies.lsmos.io";

#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    ApiServerRestarts,
    EtcdRestarts,
    WatchesExpire,
    WatchesStall,
    /// To half of all calls, for three seconds.
    Replies(u16),
    BindRepliesAreLost,
    LeaderIsKilled,
    /// Until the standby has taken over.
    LeaderIsFrozen,
    /// In mid-bind, like the next. The new pod fits nowhere.
    PodIsRecreated,
    NodeVanishes,
    TokenRotates,
    CrdComesOrGoes,
    /// Every toleration has an unknown operator and effect, and a node has such a taint.
    ValuesAreNewer,
}

impl Mishap {
    pub const ALL: [Self; 14] = [
        Self::ApiServerRestarts,
        Self::EtcdRestarts,
        Self::WatchesExpire,
        Self::WatchesStall,
        Self::Replies(429),
        Self::Replies(500),
        Self::BindRepliesAreLost,
        Self::LeaderIsKilled,
        Self::LeaderIsFrozen,
        Self::PodIsRecreated,
        Self::NodeVanishes,
        Self::TokenRotates,
        Self::CrdComesOrGoes,
        Self::ValuesAreNewer,
    ];
}

impl Scene {
    pub(super) fn suffer(&mut self, mishap: Mishap) -> Result<Option<Duration>> {
        match mishap {
            Mishap::ApiServerRestarts => {
                self.plane.restart_api_server()?;
                let back = Instant::now();
                return self.bind_one().map(|()| Some(back.elapsed()));
            }
            Mishap::EtcdRestarts => self.plane.restart_etcd()?,
            Mishap::WatchesExpire => self.expire_watches()?,
            Mishap::WatchesStall => self.proxy.weather().silenced = Some(Instant::now()),
            Mishap::Replies(status) => {
                self.proxy.weather().answers = Some((status, self.rng.fork()));
                sleep(Duration::from_secs(3));
                self.proxy.weather().answers = None;
            }
            Mishap::BindRepliesAreLost => {
                self.proxy.weather().faults.extend([Fault::LoseReply; 12])
            }
            Mishap::LeaderIsKilled => self.leader().and_then(|leader| self.replace(leader))?,
            Mishap::LeaderIsFrozen => {
                let leader = self.leader()?;
                self.copies[leader].process.signal(Signal::STOP)?;
                self.until("the standby", |it| {
                    Ok(it.copies[1 - leader].is_leader().unwrap_or(false))
                })?;
                self.copies[leader].process.signal(Signal::CONT)?;
            }
            Mishap::PodIsRecreated => self.in_mid_bind(|api, bind| {
                let name = bind.split('/').nth(6).context("no pod in the bind")?;
                // It may have been preempted already.
                let _ = api.delete(&pod_path(name));
                create_at_last(api, &burst::sized(name, [2 * burst::NODE_SIZE, 0]))
            })?,
            Mishap::NodeVanishes => self.in_mid_bind(|api, bind| {
                let node = &bind[bind.rfind("node-").context("no node in the bind")?..];
                api.delete(&node_path(&node[.."node-00".len()]))
            })?,
            Mishap::TokenRotates => {
                self.proxy.rotate_token(&self.plane)?;
                // The API server remembers a good token for 10 seconds.
                sleep(Duration::from_secs(11));
                self.bind_one()?;
            }
            Mishap::CrdComesOrGoes if self.plane.api.get(POLICIES).is_ok() => {
                self.plane.api.delete(CRD)?
            }
            Mishap::CrdComesOrGoes => self.plane.install_crd()?,
            Mishap::ValuesAreNewer => {
                self.proxy.weather().rewrites = &[["NoExecute", "NoUpgrade"], ["Exists", "Within"]];
                self.expire_watches()?;
            }
        }
        Ok(None)
    }

    fn expire_watches(&mut self) -> Result<()> {
        self.proxy.weather().expiries = 8;
        self.until("the watches to expire", |scene| Ok(scene.proxy.weather().expiries == 0))
    }

    fn in_mid_bind(&mut self, meddle: impl Fn(&Api, &str) -> Result<()>) -> Result<()> {
        self.proxy.weather().faults.push_front(Fault::Pause);
        self.create_small_pod()?;
        self.until("a bind", |it| it.proxy.during_a_bind(|bind| meddle(&it.plane.api, bind)))
    }

    fn bind_one(&mut self) -> Result<()> {
        let name = self.create_small_pod()?;
        self.until("a new pod to be bound", |scene| {
            Ok(scene.plane.api.pod(&name).is_ok_and(|pod| pod["spec"]["nodeName"].is_string()))
        })
    }

    /// It fits however full the cluster is.
    fn create_small_pod(&mut self) -> Result<String> {
        let name = format!("small-{}", self.rng.u32(..));
        create_at_last(&self.plane.api, &burst::sized(&name, [0, 0])).map(|()| name)
    }
}
