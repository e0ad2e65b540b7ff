//! How our HTTP connections are set up.

use std::time::Duration;

use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

use crate::base::diagnostic::Result;
use crate::base::trust;

/// The longest that a request to someone else's service may take.
const SERVICE_TIMEOUT: Duration = Duration::from_secs(10);

/// The settings for requests to `url`. They trust the system's certificates, and follow no redirect.
pub(super) fn agent_config(url: &str) -> Result<ConfigBuilder<AgentScope>> {
    let roots = if url.starts_with("https") { trust::roots(None)? } else { Vec::new() };
    let roots: Vec<_> = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    let provider = tokio_rustls::rustls::crypto::aws_lc_rs::default_provider().into();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::new_with_certs(&roots))
        .unversioned_rustls_crypto_provider(provider)
        .build();
    let config = Agent::config_builder().http_status_as_error(false).max_redirects(0).tls_config(tls);
    Ok(config.timeout_connect(Some(Duration::from_secs(10))))
}

/// Connections to a service that the operator has named, such as a webhook. They use the environment's proxy, if any.
pub fn service_agent(url: &str) -> Result<Agent> {
    Ok(agent_config(url)?.timeout_global(Some(SERVICE_TIMEOUT)).build().new_agent())
}
