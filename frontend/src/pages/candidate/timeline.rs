use inferwatch_domain::api::candidates::TimelineEntry;
use leptos::prelude::*;

use crate::components::Time;

#[component]
pub fn Timeline(events: Vec<TimelineEntry>) -> impl IntoView {
    let entry = |entry: TimelineEntry| view! { <li><Time at=entry.at /><span>{entry.message}</span></li> };
    view! { <section><h2>"Timeline"</h2><ol class="card timeline">{events.into_iter().map(entry).collect_view()}</ol></section> }
}
