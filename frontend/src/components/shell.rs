//! What surrounds every page.

use leptos::prelude::*;
use leptos_router::{components::A, hooks::use_location};

use crate::{api::encode, session::Session};

#[component]
pub fn Shell(children: Children) -> impl IntoView {
    let (session, sign_in) = (Session::get(), sign_in_url());
    let account = move || match session.admin.get() {
        Some(name) => view! {
            <span class="muted">{name}</span>
            <button class="quiet" on:click=move |_| session.end()>"Sign out"</button>
        }
        .into_any(),
        None => view! { <a href=sign_in>"Sign in"</a> }.into_any(),
    };
    view! {
        <header class="top">
            <a class="brand" href="/inference"><img src="/assets/icon.svg" alt="" />"Inferwatch"</a>
            <nav>
                <A href="/inference">"Inference"</A>
                <A href="/evaluation">"Evaluation"</A>
                <A href="/candidates">"Candidates"</A>
            </nav>
            <div class="account">{account}</div>
        </header>
        <Show when=move || session.demo.with(Option::is_some)>
            <p class="demo">
                <strong>"Demo."</strong>
                " These figures were measured and published by "
                <a href="https://github.com/SemiAnalysisAI/InferenceX" rel="external noreferrer">"SemiAnalysis's InferenceX"</a>
                ", not by this server. Try " <a href="/candidates">"approving an upgrade"</a> "; a restart resets everything."
            </p>
        </Show>
        <main>{children()}</main>
    }
}

/// The sign-in page, set to come back here.
pub fn sign_in_url() -> Memo<String> {
    let location = use_location();
    Memo::new(move |_| match (location.pathname.get(), location.search.get()) {
        (path, search) if path == "/login" => format!("{path}?{search}"),
        (path, search) if search.is_empty() => format!("/login?next={}", encode(&path)),
        (path, search) => format!("/login?next={}", encode(&format!("{path}?{search}"))),
    })
}

pub fn set_title(page: &str) {
    document().set_title(&format!("{page} · Inferwatch"));
}
