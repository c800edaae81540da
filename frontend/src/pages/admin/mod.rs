//! `/admin`: families, imports, accounts, registries and the audit log.

mod accounts;
mod audit;
mod families;
mod imports;
mod registries;

use leptos::prelude::*;

use crate::{
    address,
    api::Call,
    components::*,
    session::{self, Session},
    settings::tr,
};

/// Its key in the address, its name, and its content.
type Tab = (&'static str, &'static str, fn() -> AnyView);

pub fn page() -> AnyView {
    let body = live(|| match session::current() {
        Session::Admin(_) => tabs(),
        Session::Checking => paragraph("loading", tr("Loading…", "加载中…")),
        Session::Anonymous => {
            let words =
                tr("Families, imports, tokens and users are an admin's.", "配置族、导入、令牌和用户由管理员管理。");
            let sign_in =
                any_link("button primary", session::sign_in_url(), say!("Sign in as an admin", "以管理员身份登录"));
            block("card", vec![block("empty", vec![paragraph("", words), sign_in])])
        }
    });
    parts(vec![heading(tr("Admin", "管理"), Vec::new(), Vec::new()), body])
}

fn tabs() -> AnyView {
    let tabs: [Tab; 6] = [
        ("families", tr("Families", "配置族"), families::tab),
        ("imports", tr("Imports", "导入"), imports::tab),
        ("tokens", tr("Tokens", "令牌"), accounts::tokens),
        ("users", tr("Users", "用户"), accounts::users),
        ("registries", tr("Models and hardware", "模型与硬件"), registries::tab),
        ("audit", tr("Audit log", "审计日志"), audit::tab),
    ];
    let asked = address::parameter("tab");
    let (chosen, _, content) = tabs.into_iter().find(|(key, ..)| *key == asked).unwrap_or(tabs[0]);
    let links = tabs.map(|(key, name, _)| {
        html! { <a id={format!("tab-{key}")} href={format!("/admin?tab={key}")} aria-current=(key == chosen).then_some("page")>{name}</a> }
    });
    html! { <nav class="tabs">{Vec::from(links)}</nav>{untrack(content)} }
}

/// Sends a change, and then shows the list as it now is.
fn change<T: Send + Sync + 'static>(task: Task, list: Remote<T>, call: Call<()>, done: String) {
    task.run(async move {
        call.send().await?;
        list.reload();
        Ok(done)
    });
}
