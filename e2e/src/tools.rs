//! Installs the programs that the tests need from conda-forge into a cache folder, without root.

use std::env::{self, consts};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rattler_conda_types::{Channel, ChannelConfig};
use rattler_package_streaming::read::{extract_conda_via_streaming, extract_tar_bz2};
use ureq::tls::{RootCerts, TlsConfig};

use crate::api::agent;

struct Package {
    file: &'static str,
    sha256: &'static str,
}

const ETCD: Package = Package {
    file: "etcd-3.4.16-ha8f183a_0.tar.bz2",
    sha256: "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
};
const SERVER: Package = Package {
    file: "kubernetes-server-1.34.3-h6950dcc_0.conda",
    sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
};
const CLIENT: Package = Package {
    file: "kubernetes-client-1.34.3-h6950dcc_0.conda",
    sha256: "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
};
const NODE: Package = Package {
    file: "kubernetes-node-1.34.3-h6950dcc_0.conda",
    sha256: "d1f62e267993e810823d9feecd9937b0295115d285a703e345630a9df4131c16",
};
const HELM: Package = Package {
    file: "kubernetes-helm-4.2.0-h519d9b9_0.conda",
    sha256: "3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b",
};
const KIND: Package = Package {
    file: "kubernetes-kind-0.31.0-ha770c72_0.conda",
    sha256: "141b8dc353e84caa5e2d5bcf7ab82f72b984c0f2cd71cb7ba153376843b9a914",
};
const ACTIONLINT: Package = Package {
    file: "actionlint-1.7.12-h8bc977c_0.conda",
    sha256: "1fff5ee0d83045ef90104ca83f52b4c44feb4ab2036fc7903fe9733f50721209",
};
const CARGO_DENY: Package = Package {
    file: "cargo-deny-0.19.0-hb17b654_0.conda",
    sha256: "2fde7b941f0dbffabd1bbf73bd28bc7f68b122b3aa096fb8da26feca76000ce8",
};

/// That of the packages above.
pub const KUBERNETES_VERSION: &str = "v1.34.3";

/// The path of a program, installed if need be.
pub fn tool(name: &str) -> Result<PathBuf> {
    if let Some(folder) = env::var_os("LSMOS_E2E_TOOLS") {
        return Ok(Path::new(&folder).join(name));
    }
    ensure!(
        (consts::OS, consts::ARCH) == ("linux", "x86_64"),
        "the pinned control plane is for Linux on x86-64; set LSMOS_E2E_TOOLS to a folder with {name}"
    );
    let package = match name {
        "etcd" => ETCD,
        "kubectl" => CLIENT,
        "kubeadm" | "kubelet" => NODE,
        "helm" => HELM,
        "kind" => KIND,
        "actionlint" => ACTIONLINT,
        "cargo-deny" => CARGO_DENY,
        _ => SERVER,
    };
    let cache = cache_folder()?;
    let folder = cache.join(package.file);
    // Tests start together, and only one should download.
    let lock = File::create(cache.join("lock"))?;
    lock.lock()?;
    if !folder.exists() {
        install(&package, &cache, &folder)
            .with_context(|| format!("cannot install {}", package.file))?;
    }
    Ok(folder.join("bin").join(name))
}

fn cache_folder() -> Result<PathBuf> {
    let base = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let base = base.or_else(|| Some(env::home_dir()?.join(".cache"))).context("HOME is not set")?;
    fs::create_dir_all(base.join("lsmos"))?;
    Ok(base.join("lsmos"))
}

fn install(package: &Package, cache: &Path, folder: &Path) -> Result<()> {
    eprintln!("Installing {} into {}", package.file, cache.display());
    let channel =
        Channel::from_str("conda-forge", &ChannelConfig::default_with_root_dir(cache.into()))?;
    let url = channel.base_url.url().join(&format!("linux-64/{}", package.file))?;
    let download = agent(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier), true);
    let response = download.get(url.as_str()).call()?;
    ensure!(response.status().is_success(), "{url} answered {}", response.status());

    let unpacked = tempfile::tempdir_in(cache)?;
    let archive = response.into_body().into_reader();
    let result = match package.file.ends_with(".conda") {
        true => extract_conda_via_streaming(archive, unpacked.path())?,
        false => extract_tar_bz2(archive, unpacked.path())?,
    };
    ensure!(hex::encode(result.sha256) == package.sha256, "its SHA-256 is not the pinned one");
    Ok(fs::rename(unpacked.keep(), folder)?)
}
