//! The images that the suite needs: from a registry where there is one, and else built here.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use lsmos_e2e::{KUBERNETES_VERSION, build_static, given_binary, in_repository, output_of, tool};

pub const LSMOS: &str = "lsmos-e2e/lsmos:suite";
/// Has `sleep`.
pub const WORKLOAD: &str = "lsmos-e2e/workload:suite";

pub struct Images {
    pub node: String,
    pub is_home_made: bool,
}

pub fn docker(arguments: &[&str]) -> Result<String> {
    output_of(Command::new("docker").args(arguments))
}

impl Images {
    pub fn prepare() -> Result<Self> {
        docker(&["info"]).context("the kind suite needs Docker")?;
        let official = format!("docker.io/kindest/node:{KUBERNETES_VERSION}");
        let is_home_made = match env::var("LSMOS_KIND_IMAGES").as_deref() {
            Ok("packages") => true,
            Ok("registry") => false,
            Ok(other) => bail!("LSMOS_KIND_IMAGES is {other:?}, not packages or registry"),
            Err(_) => docker(&["manifest", "inspect", &official]).is_err(),
        };
        let node = if is_home_made {
            package_lsmos()?;
            build_node()?
        } else {
            docker(&["build", "--tag", LSMOS, &in_repository("").to_string_lossy()])?;
            // kind cannot load an image of many platforms from containerd's store, and a build has one.
            build(
                WORKLOAD,
                "FROM docker.io/library/busybox:1.37\nUSER 0",
                tempfile::tempdir()?.path(),
            )?;
            docker(&["pull", &official])?;
            official
        };

        let facts = docker(&["image", "inspect", "--format={{.Size}} {{.Config.User}}", LSMOS])?;
        let (size, user) = facts.trim().split_once(' ').context("no user")?;
        println!("The image takes {:.1} MB", size.parse::<f64>()? / 1e6);
        ensure!(user == "65532:65532", "the image runs as {user}");
        match is_home_made && given_binary().is_some() {
            true => println!("Its size is not checked, since LSMOS_E2E_BINARY gave its binary"),
            false => ensure!(size.parse::<u64>()? < 25_000_000, "the image is too large"),
        }
        Ok(Self { node, is_home_made })
    }
}

/// The Dockerfile's last stage, on a binary built outside it.
fn package_lsmos() -> Result<()> {
    let context = tempfile::tempdir()?;
    fs::copy(build_static()?, context.path().join("lsmos"))?;
    let dockerfile = fs::read_to_string(in_repository("Dockerfile"))?;
    let last_stage = &dockerfile[dockerfile.rfind("\nFROM ").context("no last stage")?..];
    let dockerfile = format!("FROM scratch AS build\nCOPY lsmos /lsmos{last_stage}");
    build(LSMOS, &dockerfile, context.path())
}

fn build(tag: &str, dockerfile: &str, context: &Path) -> Result<()> {
    fs::write(context.join("Dockerfile"), dockerfile)?;
    docker(&["build", "--tag", tag, &context.to_string_lossy()]).map(drop)
}

/// Its tag follows its sources, so it is built again only when they change.
fn build_node() -> Result<String> {
    let mut sources = DefaultHasher::new();
    for file in ["build-node-image", "entrypoint", "containerd.toml", "patches/etcd+json.yaml"] {
        fs::read(in_repository("e2e/kind").join(file))?.hash(&mut sources);
    }
    let tag = format!("lsmos-e2e/node:{KUBERNETES_VERSION}-{:x}", sources.finish());
    if docker(&["image", "inspect", &tag, WORKLOAD]).is_err() {
        println!("No registry is in reach, so the node image is built from packages");
        let programs = tempfile::tempdir()?;
        let servers = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];
        for name in servers.into_iter().chain(["kubeadm", "kubectl", "kubelet"]) {
            std::os::unix::fs::symlink(tool(name)?, programs.path().join(name))?;
        }
        let mut script = Command::new(in_repository("e2e/kind/build-node-image"));
        output_of(script.args([&tag, WORKLOAD, KUBERNETES_VERSION]).arg(programs.path()))?;
    }
    Ok(tag)
}
