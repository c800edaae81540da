//! The routes. A handler parses, calls and answers.

mod accounts;
mod benchmarks;
mod candidates;
mod extract;
mod families;
mod instance;
mod runners;
mod runs;
mod web_app;

use std::sync::Arc;

use actix_web::web::{self, ServiceConfig};
use inferwatch_domain::api::Demo;

use crate::{Error, auth::Sessions, store::Store, watch::Watcher};

/// What every handler can reach.
pub struct Context {
    pub store: Store,
    pub sessions: Sessions,
    pub watcher: Arc<Watcher>,
    pub demo: Option<Demo>,
}

type Ctx = web::Data<Context>;

pub fn routes(config: &mut ServiceConfig) {
    config
        .app_data(web::QueryConfig::default().error_handler(|error, _| Error::BadRequest(error.to_string()).into()))
        .app_data(
            web::PathConfig::default().error_handler(|_, request| Error::NotFound(request.path().to_owned()).into()),
        )
        .service((instance::healthz, instance::readyz, instance::instance))
        .service((accounts::login, accounts::me, accounts::create_token, accounts::list_tokens, accounts::revoke_token))
        .service((benchmarks::benchmarks, benchmarks::availability))
        .service((candidates::list, candidates::one, candidates::open, candidates::decide, candidates::scan))
        .service((families::list, families::baselines, families::changelog, families::load, families::retry_baseline))
        .service((runs::list, runs::one, runs::unofficial, runs::log))
        .service((runners::list, runners::lease, runners::heartbeat, runners::result, runners::images))
        .default_service(web::to(web_app::serve));
}
