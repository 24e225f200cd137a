//! Seeded runs in which things go wrong during a burst of pods, and the cluster is judged afterwards.

mod burst;
mod mishaps;
mod verdict;

use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde_json::{Value, json};

pub use mishaps::Mishap;

use crate::objects::{policy, priority_class};
use crate::{Api, ControlPlane, Lsmos, Proxy, wait_until};
use verdict::Judge;

/// A leader and a standby behind a proxy.
struct Scene {
    copies: [Lsmos; 2],
    proxy: Proxy,
    plane: ControlPlane,
    rng: Rng,
}

/// Seeds in a row each start with another mishap, and half have a second.
pub fn mishaps_of(seed: u64) -> Vec<Mishap> {
    let (all, mut rng) = (Mishap::ALL, Rng::with_seed(seed));
    let second = rng.choice(all).filter(|_| rng.bool());
    [all[seed as usize % all.len()]].into_iter().chain(second).collect()
}

/// An error is a violation. If the API server restarts first, returns how soon after that a new pod was bound.
pub fn run(seed: u64, mishaps: &[Mishap]) -> Result<Option<Duration>> {
    let mut scene = Scene::set(Rng::with_seed(seed))?;
    let played = scene.play(mishaps);
    played.with_context(|| {
        let [first, second] = scene.copies.each_ref().map(|copy| copy.process.log());
        format!("seed {seed}, with {mishaps:?}. One copy said:\n{first}The other said:\n{second}")
    })
}

impl Scene {
    fn set(mut rng: Rng) -> Result<Self> {
        let plane = ControlPlane::start()?;
        plane.api.create_all(&burst::nodes())?;
        plane.api.create(&priority_class(burst::URGENT, 1000))?;
        if rng.bool() {
            plane.install_crd()?;
            plane.api.create(&policy("default", json!({"preset": "balanced"})))?;
        }
        let proxy = Proxy::start(&plane)?;
        proxy.weather().shortens_watches = true;
        let start = || Lsmos::spawn(&plane, &proxy.kubeconfig, &[])?.ready();
        let copies = [start()?, start()?];
        let mut scene = Self { copies, proxy, plane, rng };
        scene.leader()?;
        Ok(scene)
    }

    fn play(&mut self, mishaps: &[Mishap]) -> Result<Option<Duration>> {
        let (api, pods) = (self.plane.api.clone(), burst::pods(&mut self.rng));
        let recoveries = thread::scope(|scope| {
            let creators = pods.chunks(pods.len().div_ceil(4)).map(|pods| {
                scope.spawn(|| pods.iter().try_for_each(|pod| create_at_last(&api, pod)))
            });
            let creators = Vec::from_iter(creators);
            let recoveries = mishaps.iter().map(|&mishap| {
                thread::sleep(Duration::from_millis(self.rng.u64(100..800)));
                self.suffer(mishap)
            });
            let recoveries = recoveries.collect::<Result<Vec<_>>>()?;
            creators.into_iter().try_for_each(|creator| creator.join().expect("no panic"))?;
            anyhow::Ok(recoveries)
        })?;
        let mut judge = Judge::default();
        self.settle(&mut judge)?;
        // Room that lsmos holds for nobody would keep one of these out.
        judge.fillers().iter().try_for_each(|pod| create_at_last(&api, pod))?;
        self.settle(&mut judge)?;
        Ok(recoveries[0])
    }

    fn settle(&mut self, judge: &mut Judge) -> Result<()> {
        let settled = self.until("the cluster to settle", |scene| judge.look(&scene.plane.api));
        settled.with_context(|| judge.unsettled.clone())
    }

    fn leader(&mut self) -> Result<usize> {
        let mut leader = None;
        self.until("a leader", |scene| {
            leader = scene.copies.iter().position(|copy| copy.is_leader().unwrap_or(false));
            Ok(leader.is_some())
        })?;
        Ok(leader.expect("there is one"))
    }

    /// Meanwhile, it starts a copy again that has ended, as a kubelet would.
    fn until(&mut self, what: &str, mut holds: impl FnMut(&Self) -> Result<bool>) -> Result<()> {
        wait_until(what, || {
            for nth in 0..self.copies.len() {
                if let Err(end) = self.copies[nth].process.ensure_running() {
                    let log = self.copies[nth].process.log();
                    let may_end = log.contains("lost the Lease") || !log.contains("ready as");
                    ensure!(may_end && !log.contains("panicked"), end);
                    self.replace(nth)?;
                }
            }
            holds(self)
        })
    }

    fn replace(&mut self, nth: usize) -> Result<()> {
        self.copies[nth].process.kill();
        self.copies[nth] = Lsmos::spawn(&self.plane, &self.proxy.kubeconfig, &[])?;
        Ok(())
    }
}

/// Tries until the API server is back.
fn create_at_last(api: &Api, object: &Value) -> Result<()> {
    wait_until("a creation", || {
        Ok(api.create(object).err().is_none_or(|error| error.to_string().contains("AlreadyExists")))
    })
}
