//! Asks the right service about an image.

use std::{str::FromStr, sync::Arc};

use inferwatch_domain::image::{ImageRef, ListedTag, Repository};
use url::Url;

use super::{hub::DockerHub, oci::OciRegistries, transport::Transport};

pub struct Registries {
    hub: DockerHub,
    oci: OciRegistries,
}

#[derive(Clone)]
pub struct RegistrySettings {
    /// Docker Hub's API, which lists tags with their push times.
    pub hub_url: Url,
    /// Docker Hub's registry, which gives digests.
    pub hub_registry_url: Url,
    pub credentials: Vec<Credential>,
    /// Calls no host at all.
    pub offline: bool,
}

/// `HOST=USER:PASSWORD`, where Docker Hub's host is `docker.io`.
#[derive(Clone)]
pub struct Credential {
    /// `None` is Docker Hub.
    pub(super) registry: Option<String>,
    pub(super) username: String,
    pub(super) password: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RegistryError {
    #[error("{0} is not in its registry")]
    NotFound(String),
    #[error("{host} is rate-limiting us for another {seconds} s")]
    RateLimited { host: String, seconds: u64 },
    #[error("{host} refused access to {what} (HTTP {status}); check its name, and --registry-auth")]
    Denied { host: String, what: String, status: u16 },
    #[error("cannot reach {host}: {cause}")]
    Unreachable { host: String, cause: String },
    #[error("{host} gave an answer that we cannot use: {problem}")]
    BadAnswer { host: String, problem: String },
    #[error("the demo calls no registry")]
    Offline,
}

impl Registries {
    pub fn new(settings: RegistrySettings) -> Self {
        let RegistrySettings { hub_url, hub_registry_url, credentials, offline } = settings;
        let transport = Arc::new(Transport::new(offline));
        let hub_credential = credentials.iter().find(|credential| credential.registry.is_none()).cloned();
        Self {
            hub: DockerHub::new(transport.clone(), hub_url, hub_credential),
            oci: OciRegistries::new(transport, hub_registry_url, credentials),
        }
    }

    pub async fn tags(&self, repository: &Repository) -> Result<Vec<ListedTag>, RegistryError> {
        match repository.registry() {
            None => self.hub.tags(repository).await,
            Some(_) => self.oci.tags(repository).await,
        }
    }

    /// The image with its digest. `listed` stands in when the registry cannot be asked but its listing has the digest.
    pub async fn pin(&self, image: &ImageRef, listed: &[ListedTag]) -> Result<ImageRef, RegistryError> {
        if image.digest().is_some() {
            return Ok(image.clone());
        }
        let digest = self.oci.digest(image).await.or_else(|error| {
            let in_listing =
                listed.iter().find(|tag| Some(tag.name.as_str()) == image.tag()).and_then(|tag| tag.digest.clone());
            in_listing.filter(|_| !matches!(error, RegistryError::NotFound(_))).ok_or(error)
        });
        Ok(image.pinned(digest?))
    }
}

impl FromStr for Credential {
    type Err = &'static str;

    /// The error never repeats the text, which holds a password.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const SHAPE: &str = "expected HOST=USER:PASSWORD, such as docker.io=me:dckr_pat_…";
        let (host, login) = text.split_once('=').ok_or(SHAPE)?;
        let (username, password) = login.split_once(':').ok_or(SHAPE)?;
        let on_host: ImageRef = format!("{host}#image").parse().map_err(|_| SHAPE)?;
        let registry = on_host.repository().registry().map(str::to_owned);
        Ok(Self { registry, username: username.to_owned(), password: password.to_owned() })
    }
}
