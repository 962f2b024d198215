//! The `tls` settings of clients and servers. Files are PEM, and are read when the flow loads.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use millrace_sdk::{Build, Invalid, Shared};
use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    crypto::{CryptoProvider, ring},
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::system_roots::SystemRoots;

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but it builds far faster than aws-lc")]
pub(crate) static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| Arc::new(ring::default_provider()));

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Which servers to trust, and how to prove who we are to them.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClientTls {
    /// A PEM file of the certificate authorities to trust, in place of the system's.
    pub ca: Option<PathBuf>,
    /// A PEM file with the client's certificate, then any intermediates.
    pub certificate: Option<PathBuf>,
    /// A PEM file with the unencrypted private key of `certificate`.
    pub key: Option<PathBuf>,
}

impl ClientTls {
    /// For use outside a flow.
    pub fn load(&self) -> Result<ClientConfig, Invalid> {
        outside_a_flow(|build| self.build(build))
    }

    /// Errors name fields under `tls`. No ALPN protocol is set.
    pub fn build(&self, build: &mut Build) -> Result<ClientConfig, Invalid> {
        let builder =
            ClientConfig::builder_with_provider(PROVIDER.clone()).with_safe_default_protocol_versions().map_err(bad)?;
        let builder = match &self.ca {
            Some(path) => builder.with_root_certificates(authorities(build, "tls.ca", path)?),
            None => builder.dangerous().with_custom_certificate_verifier(Arc::new(SystemRoots)),
        };
        match (&self.certificate, &self.key) {
            (None, None) => Ok(builder.with_no_client_auth()),
            (Some(certificate), Some(key)) => builder
                .with_client_auth_cert(certificates(build, "tls.certificate", certificate)?, private_key(build, key)?)
                .map_err(unusable_key),
            (Some(_), None) => Err(Invalid::new("tls.certificate", "a client certificate needs its `key`")),
            (None, Some(_)) => Err(Invalid::new("tls.key", "a key needs its `certificate`")),
        }
    }
}

/// The server's certificate, and which clients to let in.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServerTls {
    /// A PEM file with the server's certificate, then any intermediates.
    pub certificate: PathBuf,
    /// A PEM file with the unencrypted private key of `certificate`.
    pub key: PathBuf,
    /// A PEM file of certificate authorities. With it, every client must show a certificate from one of them.
    pub client_ca: Option<PathBuf>,
}

impl ServerTls {
    /// For use outside a flow.
    pub fn load(&self) -> Result<ServerConfig, Invalid> {
        outside_a_flow(|build| self.build(build))
    }

    /// Errors name fields under `tls`.
    pub fn build(&self, build: &mut Build) -> Result<ServerConfig, Invalid> {
        let builder =
            ServerConfig::builder_with_provider(PROVIDER.clone()).with_safe_default_protocol_versions().map_err(bad)?;
        let builder = match &self.client_ca {
            Some(path) => {
                let roots = Arc::new(authorities(build, "tls.client_ca", path)?);
                let verifier = WebPkiClientVerifier::builder_with_provider(roots, PROVIDER.clone());
                builder.with_client_cert_verifier(verifier.build().map_err(bad)?)
            }
            None => builder.with_no_client_auth(),
        };
        let chain = certificates(build, "tls.certificate", &self.certificate)?;
        builder.with_single_cert(chain, private_key(build, &self.key)?).map_err(unusable_key)
    }
}

/// Relative paths start at the working directory.
fn outside_a_flow<T>(work: impl FnOnce(&mut Build) -> T) -> T {
    work(&mut Build::new("", "", Path::new(""), &[], &Shared::default()))
}

fn read_pem(build: &mut Build, field: &str, path: &Path) -> Result<Vec<u8>, Invalid> {
    let bytes = build.read(field, path)?;
    Ok(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes).to_vec())
}

fn certificates(build: &mut Build, field: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, Invalid> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read_pem(build, field, path)?).collect();
    found
        .ok()
        .filter(|found| !found.is_empty())
        .ok_or_else(|| Invalid::new(field, format!("{} holds no valid PEM certificate", path.display())))
}

fn authorities(build: &mut Build, field: &str, path: &Path) -> Result<RootCertStore, Invalid> {
    let mut roots = RootCertStore::empty();
    for certificate in certificates(build, field, path)? {
        roots.add(certificate).map_err(|error| Invalid::new(field, format!("{}: {error}", path.display())))?;
    }
    Ok(roots)
}

fn private_key(build: &mut Build, path: &Path) -> Result<PrivateKeyDer<'static>, Invalid> {
    // The parser's own error may quote a line of the key.
    PrivateKeyDer::from_pem_slice(&read_pem(build, "tls.key", path)?)
        .map_err(|_| Invalid::new("tls.key", format!("{} holds no unencrypted PEM private key", path.display())))
}

fn unusable_key(error: rustls::Error) -> Invalid {
    Invalid::new("tls.key", format!("the key does not work with the certificate: {error}"))
}

fn bad(error: impl std::fmt::Display) -> Invalid {
    Invalid::new("tls", error)
}
