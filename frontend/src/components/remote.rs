//! Data that come from the server, and the one way that loading and failure look.

use std::time::Duration;

use leptos::{prelude::*, task::spawn_local};

use crate::api::Answer;

pub struct Remote<T: 'static> {
    answer: RwSignal<Option<Answer<T>>>,
    again: Trigger,
    is_loading: StoredValue<bool>,
}

const POLL: Duration = Duration::from_secs(2);

impl<T: Clone + PartialEq + Send + Sync + 'static> Remote<T> {
    /// Fetches now, and again whenever a signal that `fetch` reads changes. What is shown stays until then.
    pub fn new<F: Future<Output = Answer<T>> + 'static>(fetch: impl Fn() -> F + 'static) -> Self {
        let remote = Self { answer: RwSignal::new(None), again: Trigger::new(), is_loading: StoredValue::new(false) };
        let newest = StoredValue::new(0_u32);
        Effect::new(move || {
            remote.again.track();
            newest.update_value(|turn| *turn += 1);
            remote.is_loading.set_value(true);
            let (turn, answer) = (newest.get_value(), fetch());
            spawn_local(async move {
                let answer = answer.await;
                // Too late if the page is gone or has asked for something else.
                if newest.try_get_value() == Some(turn) {
                    remote.is_loading.set_value(false);
                    // An equal answer must not redraw the page under the reader.
                    if remote.answer.with_untracked(|shown| shown.as_ref() != Some(&answer)) {
                        remote.answer.set(Some(answer));
                    }
                }
            });
        });
        remote
    }

    /// Keeps fetching while `is_live` holds of the data, or the server is out of reach.
    pub fn poll_while(self, is_live: fn(&T) -> bool) -> Self {
        let poll = move || {
            let is_due = self.answer.with_untracked(|answer| match answer {
                Some(Ok(data)) => is_live(data),
                Some(Err(error)) => error.status.is_none_or(|status| status >= 500),
                None => false,
            });
            if is_due && !self.is_loading.get_value() && !document().hidden() {
                self.reload();
            }
        };
        if let Ok(timer) = set_interval_with_handle(poll, POLL) {
            on_cleanup(move || timer.clear());
        }
        self
    }

    pub fn reload(self) {
        self.again.notify();
    }

    pub fn get(self) -> Option<T> {
        self.answer.get()?.ok()
    }

    pub fn view<V: IntoView + 'static>(self, loaded: impl Fn(T) -> V + Send + 'static) -> impl IntoView {
        move || match self.answer.get() {
            None => view! { <p class="muted loading" role="status">"Loading…"</p> }.into_any(),
            Some(Ok(data)) => loaded(data).into_any(),
            Some(Err(error)) => view! {
                <div class="notice bad" role="alert">
                    <span>"This could not be loaded: " {error.message} "."</span>
                    <button on:click=move |_| self.reload()>"Try again"</button>
                </div>
            }
            .into_any(),
        }
    }
}

impl<T> Clone for Remote<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Remote<T> {}
