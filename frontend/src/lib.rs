//! The web app. It knows only `domain` and HTTP.
#![cfg(target_arch = "wasm32")]

mod api;
mod charts;
mod components;
mod pages;
mod session;

use leptos::prelude::*;
use leptos_router::{
    NavigateOptions,
    components::{Redirect, Route, Router, Routes},
    path,
};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::{components::Shell, session::Session};

#[wasm_bindgen(start)]
pub fn start() {
    console_error_panic_hook::set_once();
    leptos::mount::mount_to_body(App);
}

#[component]
fn App() -> impl IntoView {
    Session::provide();
    let home =
        || view! { <Redirect path="/inference" options=NavigateOptions { replace: true, ..Default::default() } /> };
    view! {
        <Router>
            <Shell>
                <Routes fallback=pages::NotFound>
                    <Route path=path!("/") view=home />
                    <Route path=path!("/inference") view=pages::Inference />
                    <Route path=path!("/infx/inference") view=pages::Inference />
                    <Route path=path!("/evaluation") view=pages::Evaluation />
                    <Route path=path!("/infx/evaluation") view=pages::Evaluation />
                    <Route path=path!("/runs/:id") view=pages::Run />
                    <Route path=path!("/candidates") view=pages::Candidates />
                    <Route path=path!("/candidates/:id") view=pages::Candidate />
                    <Route path=path!("/login") view=pages::SignIn />
                </Routes>
            </Shell>
        </Router>
    }
}
