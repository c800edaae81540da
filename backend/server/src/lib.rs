//! Inferwatch's server: the API, the store, the watcher of registries and the conductor of candidates.

mod api;
mod auth;
mod clock;
mod conductor;
mod demo;
mod error;
mod families;
mod queue;
mod serve;
mod store;
mod views;
mod watch;

#[cfg(test)]
mod testing;

pub use auth::{tokens, users};
pub use clock::Clock;
pub use error::{Error, Result};
pub use serve::{Schedule, ServeOptions, serve};
pub use store::{Location, Store};
pub use watch::{Credential, RegistrySettings};
