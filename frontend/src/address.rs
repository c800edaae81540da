//! The address bar, where each view keeps all its state. Every parameter is a signal of its own.

use std::{cell::RefCell, str::FromStr, sync::LazyLock};

use leptos::{ev, prelude::*};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, HtmlAnchorElement, MouseEvent, UrlSearchParams};

static PATH: LazyLock<ArcRwSignal<String>> = LazyLock::new(ArcRwSignal::default);
static QUERY: LazyLock<ArcRwSignal<Query>> = LazyLock::new(ArcRwSignal::default);

type Query = Vec<(String, String)>;

thread_local! {
    static PARAMETERS: RefCell<Vec<(String, ArcRwSignal<String>)>> = RefCell::default();
}

/// Follows Back, Forward and clicks on our own links.
pub fn follow() {
    read_location();
    window_event_listener(ev::popstate, |_| read_location());
    window_event_listener(ev::click, |event| {
        if let Some(href) = own_link(&event) {
            event.prevent_default();
            go(&href);
        }
    });
}

pub fn path() -> String {
    PATH.get()
}

/// Empty where it is not given. Its name may be in any letter case.
pub fn parameter(name: &str) -> String {
    let signal = PARAMETERS.with_borrow_mut(|known| match known.iter().find(|(key, _)| key == name) {
        Some((_, signal)) => signal.clone(),
        None => {
            let signal = ArcRwSignal::new(QUERY.with_untracked(|query| value_in(query, name)));
            known.push((name.to_owned(), signal.clone()));
            signal
        }
    });
    signal.get()
}

pub fn parsed<T: FromStr>(name: &str) -> Option<T> {
    parameter(name).parse().ok()
}

/// A finite number above zero.
pub fn positive(name: &str) -> Option<f64> {
    parsed(name).filter(|value: &f64| value.is_finite() && *value > 0.0)
}

pub fn list(name: &str) -> Vec<String> {
    parameter(name).split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// `None` where the address does not say.
pub fn switch(name: &str) -> Option<bool> {
    Some(parameter(name)).filter(|value| !value.is_empty()).map(|value| value != "0" && value != "false")
}

/// This page's address with some parameters changed. An empty value removes one.
pub fn with(changes: &[(&str, &str)]) -> String {
    let mut query = QUERY.get_untracked();
    query.retain(|(key, _)| !changes.iter().any(|(name, _)| key.eq_ignore_ascii_case(name)));
    let kept = query.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    to(&PATH.get_untracked(), &Vec::from_iter(kept.chain(changes.iter().copied())))
}

/// This page's address, following every change.
pub fn here() -> String {
    PATH.track();
    QUERY.track();
    with(&[])
}

pub fn to(path: &str, parameters: &[(&str, &str)]) -> String {
    // These three are legal in a query, and people read these addresses.
    let plain = |text: &str| encode(text).replace("%2C", ",").replace("%2F", "/").replace("%3A", ":");
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    let query = Vec::from_iter(given.map(|(name, value)| format!("{}={}", encode(name), plain(value)))).join("&");
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

pub fn set(changes: &[(&str, &str)]) {
    go(&with(changes));
}

pub fn go(href: &str) {
    let before = PATH.get_untracked();
    if href != with(&[]) {
        _ = window().history().and_then(|history| history.push_state_with_url(&JsValue::NULL, "", Some(href)));
        read_location();
    }
    if before != PATH.get_untracked() {
        window().scroll_to_with_x_and_y(0.0, 0.0);
    }
}

/// For a step that Back should skip, such as one letter typed.
pub fn replace(href: &str) {
    _ = window().history().and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some(href)));
    read_location();
}

pub fn encode(text: &str) -> String {
    js_sys::encode_uri_component(text).into()
}

fn value_in(query: &Query, name: &str) -> String {
    query.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.clone()).unwrap_or_default()
}

fn read_location() {
    let location = window().location();
    let search = UrlSearchParams::new_with_str(&location.search().unwrap_or_default());
    let pair = |entry: JsValue| {
        let entry: js_sys::Array = entry.unchecked_into();
        entry.get(0).as_string().zip(entry.get(1).as_string())
    };
    let entries = search.into_iter().flat_map(|search| search.entries().into_iter().flatten());
    let query: Query = entries.filter_map(pair).collect();
    let update = |signal: &ArcRwSignal<String>, value: String| {
        if signal.get_untracked() != value {
            signal.set(value);
        }
    };
    // First, so that a page that is being left is gone before it can react to the next one's parameters.
    update(&PATH, location.pathname().unwrap_or_default());
    for (name, signal) in PARAMETERS.with_borrow(Vec::clone) {
        update(&signal, value_in(&query, &name));
    }
    QUERY.set(query);
}

fn own_link(event: &MouseEvent) -> Option<String> {
    let link: HtmlAnchorElement = event.target()?.dyn_into::<Element>().ok()?.closest("a").ok()??.dyn_into().ok()?;
    let href = link.get_attribute("href")?;
    let is_plain_click = !(event.default_prevented() || event.ctrl_key() || event.meta_key() || event.shift_key());
    let is_page = href.starts_with('/') && !href.starts_with("//") && !href.starts_with("/api/");
    (is_plain_click && is_page).then_some(href)
}
