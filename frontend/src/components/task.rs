use leptos::{prelude::*, task::spawn_local};

use crate::api::Answer;

/// A request that a button starts: whether it is under way, and why it failed.
#[derive(Clone, Copy, Default)]
pub struct Task {
    is_running: RwSignal<bool>,
    error: RwSignal<Option<String>>,
}

impl Task {
    pub fn run(self, request: impl Future<Output = Answer<()>> + 'static) {
        self.is_running.set(true);
        self.error.set(None);
        spawn_local(async move {
            let error = request.await.err().map(|error| error.message);
            // The request may have led to another page.
            self.error.try_set(error);
            self.is_running.try_set(false);
        });
    }

    pub fn is_running(self) -> bool {
        self.is_running.get()
    }

    pub fn error_view(self) -> impl IntoView {
        move || self.error.get().map(|message| view! { <p class="notice bad sentence" role="alert">{message} "."</p> })
    }
}
