//! etcd and kube-apiserver, and kube-scheduler when asked.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::api::{Api, agent};
use crate::objects::{POLICIES, With};
use crate::process::{Process, free_port, output_of};
use crate::tools::tool;
use crate::{lsmos_command, wait_until};

/// Everything listens on loopback, and ends when this is dropped.
pub struct ControlPlane {
    /// A client with every permission.
    pub api: Api,
    pub etcd_url: String,
    server: Process,
    server_command: Command,
    etcd: Process,
    etcd_command: Command,
    folder: TempDir,
    /// Makes this control plane's tokens unguessable to the machine's other users.
    secret: u128,
}

impl ControlPlane {
    /// A user who has no permission until a test grants it.
    pub const GUEST: &str = "guest";

    pub fn start() -> Result<Self> {
        Self::start_with(&[])
    }

    /// With more arguments for the API server.
    pub fn start_with(arguments: &[&str]) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("lsmos-").tempdir()?;
        let path = |name: &str| folder.path().join(name);
        let (etcd, etcd_command, etcd_url) = start_etcd(folder.path())?;

        let secret = fastrand::u128(..);
        let users = [("admin", "system:masters"), (Self::GUEST, "guests")];
        let tokens =
            users.map(|(user, group)| format!("{user}-{secret:x},{user},{user},{group}\n"));
        fs::write(path("tokens.csv"), tokens.concat())?;
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        fs::write(path("tls.crt"), identity.cert.pem())?;
        fs::write(path("tls.key"), identity.signing_key.serialize_pem())?;

        let port = free_port()?;
        let mut server_command = Command::new(tool("kube-apiserver")?);
        server_command.current_dir(folder.path()).args([
            &format!("--etcd-servers={etcd_url}"),
            &format!("--secure-port={port}"),
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--tls-cert-file=tls.crt",
            "--tls-private-key-file=tls.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=lsmos-e2e",
            "--service-account-key-file=tls.crt",
            "--service-account-signing-key-file=tls.key",
            // No controller runs to create service accounts, or to take these taints and finalizers off.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection",
        ]);
        let server = Process::start(server_command.args(arguments), folder.path())?;

        let roots =
            RootCerts::new_with_certs(&[Certificate::from_der(identity.cert.der()).to_owned()]);
        let api = Api {
            agent: agent(TlsConfig::builder().root_certs(roots), false),
            url: format!("https://127.0.0.1:{port}"),
            token: format!("admin-{secret:x}"),
        };
        let mut plane =
            Self { api, etcd_url, server, server_command, etcd, etcd_command, folder, secret };
        plane.wait_until_ready()?;
        plane.write_kubeconfig("admin", &plane.api.token, &plane.api.url, "default")?;
        Ok(plane)
    }

    fn wait_until_ready(&mut self) -> Result<()> {
        wait_until("the API server", || {
            self.server.ensure_running()?;
            Ok(self.api.is_ready() && self.api.get("/api/v1/namespaces/default").is_ok())
        })
    }

    /// Kills the API server, and starts it again on the same data.
    pub fn restart_api_server(&mut self) -> Result<()> {
        self.server.kill();
        self.server = Process::start(&mut self.server_command, self.folder.path())?;
        self.wait_until_ready()
    }

    /// Likewise.
    pub fn restart_etcd(&mut self) -> Result<()> {
        self.etcd.kill();
        self.etcd = Process::start(&mut self.etcd_command, self.folder.path())?;
        self.wait_until_ready()
    }

    /// A folder for files that should last as long as the control plane.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder().join("admin.kubeconfig")
    }

    pub fn guest_kubeconfig(&self) -> Result<PathBuf> {
        let token = format!("{}-{:x}", Self::GUEST, self.secret);
        self.write_kubeconfig("guest", &token, &self.api.url, "default")
    }

    pub(crate) fn write_kubeconfig(
        &self,
        name: &str,
        token: &str,
        url: &str,
        namespace: &str,
    ) -> Result<PathBuf> {
        let (authority, token_file) =
            (self.folder().join("tls.crt"), self.write_token(name, token)?);
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "e2e", "cluster": {"server": url, "certificate-authority": authority}}],
            "users": [{"name": name, "user": {"tokenFile": token_file}}],
            "contexts": [{"name": "e2e", "context": {"cluster": "e2e", "user": name, "namespace": namespace}}],
            "current-context": "e2e",
        });
        let path = self.folder().join(format!("{name}.kubeconfig"));
        fs::write(&path, config.to_string())?;
        Ok(path)
    }

    /// Replaces the token of the kubeconfig of this name at one stroke, as a kubelet does.
    pub(crate) fn write_token(&self, name: &str, token: &str) -> Result<PathBuf> {
        let (file, path) =
            (NamedTempFile::new_in(self.folder())?, self.folder().join(format!("{name}.token")));
        fs::write(&file, token)?;
        file.persist(&path)?;
        Ok(path)
    }

    pub fn kubectl(&self) -> Result<Command> {
        Ok(self.aim(Command::new(tool("kubectl")?)))
    }

    pub fn helm(&self) -> Result<Command> {
        Ok(self.aim(crate::chart::helm()?))
    }

    fn aim(&self, mut command: Command) -> Command {
        command.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.folder());
        command
    }

    /// Runs `kubectl apply` on some YAML.
    pub fn apply(&self, yaml: &str) -> Result<String> {
        let file = self.folder().join("applied.yaml");
        fs::write(&file, yaml)?;
        output_of(self.kubectl()?.args(["apply", "-f"]).arg(file))
    }

    /// Installs the CRD that `lsmos crd` prints.
    pub fn install_crd(&self) -> Result<()> {
        self.apply(&output_of(lsmos_command()?.arg("crd"))?)?;
        wait_until("the CRD", || Ok(self.api.get(POLICIES).is_ok()))
    }

    /// Starts kube-controller-manager with the controllers that make pods and bind volumes.
    pub fn start_controllers(&self) -> Result<Process> {
        let mut command = Command::new(tool("kube-controller-manager")?);
        command.arg("--kubeconfig").arg(self.kubeconfig()).args([
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=1000",
            "--kube-api-burst=1000",
            "--controllers=deployment,replicaset,statefulset,daemonset,job,disruption,persistentvolume-binder",
        ]);
        Process::start(&mut command, self.folder())
    }

    /// Starts kube-scheduler, with `settings` added to its configuration.
    pub fn start_kube_scheduler(&self, settings: Value) -> Result<Process> {
        let config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": false},
            // Its default of 50 calls a second would be all that a benchmark measured.
            "clientConnection": {"kubeconfig": self.kubeconfig(), "qps": 5000, "burst": 5000},
        });
        let file = self.folder().join("kube-scheduler.json");
        fs::write(&file, config.with(settings).to_string())?;
        let mut command = Command::new(tool("kube-scheduler")?);
        Process::start(command.args(["--secure-port=0", "--config"]).arg(file), self.folder())
    }
}

fn start_etcd(folder: &Path) -> Result<(Process, Command, String)> {
    let [client, peer] =
        [free_port()?, free_port()?].map(|port| format!("http://127.0.0.1:{port}"));
    let mut command = Command::new(tool("etcd")?);
    command.current_dir(folder).args([
        "--data-dir=etcd",
        &format!("--listen-client-urls={client}"),
        &format!("--advertise-client-urls={client}"),
        &format!("--listen-peer-urls={peer}"),
        &format!("--initial-advertise-peer-urls={peer}"),
        &format!("--initial-cluster=default={peer}"),
    ]);
    let mut etcd = Process::start(&mut command, folder)?;
    wait_until("etcd", || {
        etcd.ensure_running()?;
        Ok(std::net::TcpStream::connect(&client["http://".len()..]).is_ok())
    })?;
    Ok((etcd, command, client))
}
