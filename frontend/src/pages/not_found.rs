use leptos::prelude::*;

use crate::components::set_title;

#[component]
pub fn NotFound() -> impl IntoView {
    set_title("Not found");
    view! {
        <h1>"No such page"</h1>
        <p>"See the " <a href="/inference">"published curves"</a> " or the " <a href="/candidates">"candidates"</a> "."</p>
    }
}
