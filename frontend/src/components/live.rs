//! The two ways that a page follows its signals.

use std::sync::Arc;

use leptos::prelude::*;
use wasm_bindgen::JsCast;

/// A part of a page that is built anew when a signal that it read changes. The focus returns to the same `id`.
pub fn live(build: impl Fn() -> AnyView + Send + 'static) -> AnyView {
    boxed_live(Box::new(build))
}

/// Like [`live`], and nothing while `build` gives nothing.
pub fn maybe(build: impl Fn() -> Option<AnyView> + Send + 'static) -> AnyView {
    live(move || build().unwrap_or_else(nothing))
}

pub fn nothing() -> AnyView {
    ().into_any()
}

/// A value that is worked out once for each change, and never compared.
pub fn derived<T: Send + Sync + 'static>(work: impl Fn() -> Option<T> + Send + Sync + 'static) -> Derived<T> {
    Memo::new_with_compare(move |_| work().map(Arc::new), |_, _| true)
}

pub type Derived<T> = Memo<Option<Arc<T>>>;

fn boxed_live(build: Box<dyn Fn() -> AnyView + Send>) -> AnyView {
    let rebuild = move || {
        keep_focus();
        let mut built = Some(build());
        // Leptos would patch the old elements by position, and carry a field's state over to another field.
        move || built.take()
    };
    rebuild.into_any()
}

fn keep_focus() {
    let Some(id) = document().active_element().map(|element| element.id()).filter(|id| !id.is_empty()) else { return };
    queue_microtask(move || {
        let is_lost = document().active_element().is_none_or(|element| element.tag_name() == "BODY");
        if let Some(element) = document().get_element_by_id(&id).filter(|_| is_lost) {
            _ = element.unchecked_into::<web_sys::HtmlElement>().focus();
        }
    });
}
