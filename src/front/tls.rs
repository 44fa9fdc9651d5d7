//! A certificate chain and its key, from PEM files.

use std::path::Path;
use std::sync::Arc;

use axum_server::tls_rustls::RustlsConfig;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{Error, ServerConfig};

use super::FrontError;
use crate::api::cryptography;

const NO_CHAIN: &str = "it holds no certificate; give a PEM file with a BEGIN CERTIFICATE line";
const NO_KEY: &str =
    "it holds no private key; give a PEM file with a BEGIN PRIVATE KEY line, and no passphrase";

pub(super) fn configure(chain_path: &Path, key_path: &Path) -> Result<RustlsConfig, FrontError> {
    let chain = read_chain(chain_path).map_err(|error| unread(chain_path, error, NO_CHAIN))?;
    let key =
        PrivateKeyDer::from_pem_file(key_path).map_err(|error| unread(key_path, error, NO_KEY))?;
    let mut config = ServerConfig::builder_with_provider(cryptography())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| unusable(chain_path, key_path, &error))?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(RustlsConfig::from_config(Arc::new(config)))
}

fn read_chain(path: &Path) -> Result<Vec<CertificateDer<'static>>, pem::Error> {
    let chain: Vec<_> = CertificateDer::pem_file_iter(path)?.collect::<Result<_, _>>()?;
    if chain.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(chain) }
}

/// The parser's own messages may quote a line of the key, so they are not passed on.
fn unread(path: &Path, error: pem::Error, if_absent: &str) -> FrontError {
    let cause = match error {
        pem::Error::Io(error) => format!("{error}; check the path and its permissions"),
        pem::Error::NoItemsFound => if_absent.to_owned(),
        pem::Error::MissingSectionEnd { .. } => {
            "it is cut off before its END line; copy it again".to_owned()
        }
        _ => "it is not valid PEM, or has a passphrase; copy or export it again".to_owned(),
    };
    FrontError::Tls { path: path.to_owned(), cause }
}

fn unusable(chain_path: &Path, key_path: &Path, error: &Error) -> FrontError {
    let (path, cause) = match error {
        Error::InconsistentKeys(_) => (
            key_path,
            format!(
                "it is not the key of the first certificate in `{}`; \
                 give the pair that belongs together, with the server's own certificate first",
                chain_path.display()
            ),
        ),
        Error::InvalidCertificate(_) => {
            (chain_path, format!("{error}; give an X.509 version 3 certificate"))
        }
        _ => (
            key_path,
            format!("{error}; use an RSA key of 2048 to 4096 bits, P-256, P-384 or Ed25519"),
        ),
    };
    FrontError::Tls { path: path.to_owned(), cause }
}
