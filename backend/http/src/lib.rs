//! The one way that Inferwatch makes an HTTP client, and words its errors.

use std::{error::Error, iter::successors, time::Duration};

use reqwest::ClientBuilder;
use url::Host;
pub use url::Url;

/// A client builder suited to `url`'s host. Loopback is never reached through a proxy.
pub fn client_for(url: &Url) -> ClientBuilder {
    let builder = ClientBuilder::new()
        .user_agent(concat!("inferwatch/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10));
    match (is_loopback(url), url.scheme()) {
        // Plain loopback must work in a container that has no root certificates to load.
        (true, "http") => builder.no_proxy().tls_certs_only([]),
        (true, _) => builder.no_proxy(),
        (false, _) => builder,
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Reads a server's address as a person gives it.
pub fn parse_base_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "expected an address that starts with http:// or https://".to_owned())
}

/// `path` under `base`, which keeps any prefix that `base` has.
pub fn under(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

/// The innermost cause, such as `Connection refused`: reqwest's own message says only that a request failed.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}
