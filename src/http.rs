//! An HTTP client for one server that the settings name.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Must come before any TLS connection. Left to choose, the libraries panic.
pub fn install_tls_provider() {
    // It fails only when a provider is installed already.
    #[allow(deprecated, reason = "the Neo4j driver is built on ring")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// It follows no redirect, so records and credentials reach no other server.
pub fn client(url: &Url, timeout: Duration) -> reqwest::Result<Client> {
    install_tls_provider();
    let mut client = Client::builder()
        .user_agent(concat!("beliefd/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(timeout);
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        client = client.no_proxy();
    }
    if url.scheme() == "http" {
        // A machine with no root certificates can still reach a local server.
        client = client.tls_certs_only([]);
    }
    client.build()
}
