//! Which certificates are trusted, and what to say about one that is not.

use std::path::Path;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::sinks::{Result, StoreError};

/// The driver would ignore the file without a word in each of these cases.
pub fn check_ca_file(url: &str, file: &Path) -> Result<()> {
    let problem = match CertificateDer::from_pem_file(file) {
        _ if !url.contains("+s://") => "is used only with a bolt+s:// or neo4j+s:// address".to_owned(),
        Ok(_) => return Ok(()),
        Err(rustls::pki_types::pem::Error::Io(error)) => format!("cannot be read: {error}"),
        Err(_) => "holds no certificate in PEM form".to_owned(),
    };
    Err(StoreError::Refused(format!("store.ca_file {problem}")))
}

/// A certificate that fails verification, which no waiting mends.
pub fn refusal(error: &std::io::Error) -> Option<StoreError> {
    let error @ rustls::Error::InvalidCertificate(_) = error.get_ref()?.downcast_ref()? else { return None };
    Some(StoreError::Refused(format!(
        "Neo4j's certificate is not trusted; check the host in store.url, or name its issuer in store.ca_file: {error}"
    )))
}
