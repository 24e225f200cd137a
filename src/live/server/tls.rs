//! TLS that admits only clients with a certificate, and follows its files as they are renewed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};
use tracing::{info, warn};

use crate::live::stamp::{Stamp, stamp};

pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
    pub client_authority: PathBuf,
}

pub struct Tls {
    files: TlsFiles,
    stamps: [Stamp; 3],
    acceptor: TlsAcceptor,
}

impl Tls {
    pub fn open(files: TlsFiles) -> Result<Self> {
        Ok(Self { stamps: files.stamps(), acceptor: files.read()?, files })
    }

    pub(super) fn acceptor(&mut self) -> TlsAcceptor {
        let stamps = self.files.stamps();
        if std::mem::replace(&mut self.stamps, stamps) != stamps {
            match self.files.read() {
                Ok(acceptor) => {
                    info!("read the TLS files again");
                    self.acceptor = acceptor;
                }
                Err(error) => warn!("{error:#}; the last good TLS files stay in force"),
            }
        }
        self.acceptor.clone()
    }
}

impl TlsFiles {
    fn stamps(&self) -> [Stamp; 3] {
        [&self.certificate, &self.key, &self.client_authority].map(|path| stamp(path))
    }

    fn read(&self) -> Result<TlsAcceptor> {
        let mut roots = RootCertStore::empty();
        for authority in certificates(&self.client_authority)? {
            roots.add(authority).with_context(|| self.client_authority.display().to_string())?;
        }
        let key = PrivateKeyDer::from_pem_file(&self.key).with_context(|| {
            format!("cannot read a PEM private key from {}", self.key.display())
        })?;
        #[allow(deprecated, reason = "kube uses ring, and one provider is enough")]
        let provider = Arc::new(tokio_rustls::rustls::crypto::ring::default_provider());
        let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(clients.build()?)
            .with_single_cert(certificates(&self.certificate)?, key)
            .with_context(|| {
                format!("cannot use {} with {}", self.certificate.display(), self.key.display())
            })?;
        Ok(Arc::new(config).into())
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let all = read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!all.is_empty(), "{} holds no PEM certificate", path.display());
    Ok(all)
}
