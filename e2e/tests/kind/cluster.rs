//! A kind cluster of our own, which is deleted when it is dropped.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use lsmos_e2e::objects::With;
use lsmos_e2e::{Api, Process, chart, in_repository, output_of, start_kubectl_proxy, tool};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::images::{self, Images, docker};

/// The workers' pools and regions. The policy gives each pool its price and billing.
const WORKERS: [(&str, &str); 3] =
    [("dear", "ap-northeast-1"), ("cheap", "us-east-1"), ("prepaid", "eu-west-1")];

pub struct Cluster {
    name: String,
    folder: TempDir,
    /// The engine cannot grant `--privileged`.
    is_modest: bool,
}

impl Cluster {
    pub fn create(images: &Images) -> Result<Self> {
        let privileged =
            ["run", "--rm", "--privileged", "--network=none", images::WORKLOAD, "sleep", "0"];
        let cluster = Self {
            name: format!("lsmos-{}", std::process::id()),
            folder: tempfile::tempdir()?,
            is_modest: docker(&privileged).is_err(),
        };
        let file = cluster.file("kind.json", &configuration(images))?;
        let mut create =
            cluster.kind(&["create", "cluster", "--retain", "--image", &images.node])?;
        output_of(create.arg("--config").arg(file))?;
        output_of(&mut cluster.kind(&[
            "load",
            "docker-image",
            images::LSMOS,
            images::WORKLOAD,
        ])?)?;
        cluster.kubectl(&["wait", "--for=condition=Ready", "nodes", "--all", "--timeout=3m"])?;
        Ok(cluster)
    }

    pub fn file(&self, name: &str, content: &Value) -> Result<PathBuf> {
        fs::write(self.folder.path().join(name), content.to_string())?;
        Ok(self.folder.path().join(name))
    }

    fn aim(&self, mut command: Command, arguments: &[&str]) -> Command {
        let folder = self.folder.path();
        command.env("KUBECONFIG", folder.join("kubeconfig")).env("KUBECACHEDIR", folder);
        command.args(arguments);
        command
    }

    fn kind(&self, arguments: &[&str]) -> Result<Command> {
        let mut command = self.aim(Command::new(tool("kind")?), arguments);
        command.args(["--name", &self.name]);
        if self.is_modest {
            let wrapper = in_repository("e2e/kind/modest");
            command.env("PATH", format!("{}:{}", wrapper.display(), env::var("PATH")?));
        }
        Ok(command)
    }

    pub fn kubectl(&self, arguments: &[&str]) -> Result<String> {
        output_of(&mut self.aim(Command::new(tool("kubectl")?), arguments))
    }

    /// A client, which works for as long as the process is kept.
    pub fn api(&self) -> Result<(Process, Api)> {
        let (proxy, port) =
            start_kubectl_proxy(self.aim(Command::new(tool("kubectl")?), &[]), self.folder.path())?;
        Ok((proxy, Api::on_loopback(port)))
    }

    pub fn helm(&self, arguments: &[&str]) -> Result<String> {
        output_of(&mut self.aim(chart::helm()?, arguments))
    }

    pub fn get(&self, arguments: &[&str]) -> Result<Value> {
        Ok(serde_json::from_str(&self.kubectl(&[&["get", "-o=json"], arguments].concat())?)?)
    }

    pub fn list(&self, arguments: &[&str]) -> Result<Vec<Value>> {
        Ok(serde_json::from_value(self.get(arguments)?["items"].take())?)
    }

    pub fn create_object(&self, object: &Value) -> Result<()> {
        let file = self.file("object.json", object)?;
        self.kubectl(&["create", "-f", &file.to_string_lossy()]).map(drop)
    }

    pub fn describe(&self) -> String {
        let commands: [&[&str]; 3] = [
            &["get", "pods", "--all-namespaces", "-o=wide"],
            &["events", "--all-namespaces", "--types=Warning"],
            &[
                "logs",
                "-n=lsmos",
                "-l=app.kubernetes.io/name=lsmos",
                "--all-containers",
                "--tail=30",
            ],
        ];
        commands.map(|command| self.kubectl(command).unwrap_or_else(|it| it.to_string())).join("\n")
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if env::var_os("LSMOS_KIND_KEEP").is_some() {
            self.folder.disable_cleanup(true);
            println!("Kept {}: KUBECONFIG={}/kubeconfig", self.name, self.folder.path().display());
        } else if let Err(error) =
            self.kind(&["delete", "cluster"]).and_then(|mut it| output_of(&mut it))
        {
            eprintln!("cannot delete the cluster {}: {error}", self.name);
        }
    }
}

fn configuration(images: &Images) -> Value {
    let workers = WORKERS.map(|(pool, region)| {
        json!({"role": "worker", "labels": {"pool": pool, "topology.kubernetes.io/region": region}})
    });
    let nodes = [&[json!({"role": "control-plane"})], &workers[..]].concat();
    let config = json!({"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster", "nodes": nodes});
    if !images.is_home_made {
        return config;
    }
    let skipped = ["preflight", "addon/coredns", "addon/kube-proxy"];
    let patches = [
        json!({"kind": "ClusterConfiguration", "etcd": {"local": {"imageTag": "3.4.16-0"}}}),
        json!({"kind": "InitConfiguration", "patches": {"directory": "/kind/patches"}, "skipPhases": skipped}),
    ];
    config.with(json!({
        "networking": {"disableDefaultCNI": true, "kubeProxyMode": "none"},
        "kubeadmConfigPatches": patches.map(|patch| patch.to_string()),
    }))
}
