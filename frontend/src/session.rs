//! Who is signed in, kept across visits, and what kind of instance this is.

use inferwatch_domain::api::Demo;
use leptos::{prelude::*, task::spawn_local};

use crate::api::{self, Answer, ApiError, Authorised};

#[derive(Clone, Copy)]
pub struct Session {
    token: RwSignal<Option<String>>,
    /// Set once the server has accepted the token.
    pub admin: RwSignal<Option<String>>,
    pub demo: RwSignal<Option<Demo>>,
}

const STORAGE_KEY: &str = "inferwatch.session";

impl Session {
    pub fn provide() {
        let session = Self { token: RwSignal::new(None), admin: RwSignal::new(None), demo: RwSignal::new(None) };
        provide_context(session);
        spawn_local(async move { session.demo.set(api::instance().await.ok().and_then(|instance| instance.demo)) });
        if let Some(token) = storage().and_then(|storage| storage.get_item(STORAGE_KEY).ok().flatten()) {
            session.token.set(Some(token));
            spawn_local(async move {
                let identity = session.call(async |server| server.identity().await).await;
                session.admin.set(identity.ok().map(|identity| identity.name));
            });
        }
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn is_admin(self) -> bool {
        self.admin.with(Option::is_some)
    }

    pub fn begin(self, admin: String, token: String) {
        storage().map(|storage| storage.set_item(STORAGE_KEY, &token));
        self.token.set(Some(token));
        self.admin.set(Some(admin));
    }

    pub fn end(self) {
        storage().map(|storage| storage.remove_item(STORAGE_KEY));
        self.token.set(None);
        self.admin.set(None);
    }

    /// Calls the server as the admin, who is signed out if their session has ended.
    pub async fn call<T>(self, request: impl AsyncFnOnce(Authorised) -> Answer<T>) -> Answer<T> {
        let answer = request(Authorised(self.token.get_untracked().unwrap_or_default())).await;
        if matches!(answer, Err(ApiError { status: Some(401), .. })) {
            self.end();
        }
        answer
    }
}

fn storage() -> Option<web_sys::Storage> {
    window().local_storage().ok().flatten()
}
