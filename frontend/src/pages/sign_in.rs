use inferwatch_domain::api::auth::Login;
use leptos::{ev::SubmitEvent, prelude::*};
use leptos_router::{
    NavigateOptions,
    hooks::{use_navigate, use_query_map},
};

use crate::{
    api,
    components::{Task, set_title},
    session::Session,
};

#[component]
pub fn SignIn() -> impl IntoView {
    set_title("Sign in");
    let (session, task, query, navigate) = (Session::get(), Task::default(), use_query_map(), use_navigate());
    let (username, password) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
    let demo_password = move || session.demo.get()?.password;
    Effect::new(move || {
        if let Some(known) = demo_password() {
            username.set("admin".to_owned());
            password.set(known);
        }
    });
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let login = Login { username: username.get().trim().to_owned(), password: password.get() };
        // Only a page of ours, or a link could send someone elsewhere after signing in.
        let is_ours = |next: &String| next.starts_with('/') && !next.contains("//") && !next.contains('\\');
        let next = query.read().get("next").filter(is_ours).unwrap_or_else(|| "/candidates".to_owned());
        let navigate = navigate.clone();
        task.run(async move {
            let token = api::sign_in(&login).await?.token;
            session.begin(login.username, token);
            navigate(&next, NavigateOptions { replace: true, ..Default::default() });
            Ok(())
        });
    };
    view! {
        <form class="card sign-in" on:submit=submit>
            <h1>"Sign in"</h1>
            <p class="muted">
                {move || match demo_password() {
                    Some(_) => "The demo's admin is filled in for you.",
                    None => "Admins start, approve and reject candidates. Reading needs no account.",
                }}
            </p>
            <label>"Username" <input name="username" autocomplete="username" autocapitalize="none" required bind:value=username /></label>
            <label>"Password" <input name="password" type="password" autocomplete="current-password" required bind:value=password /></label>
            {task.error_view()}
            <button class="primary" type="submit" disabled=move || task.is_running()>"Sign in"</button>
        </form>
    }
}
