//! Data that come from the server, and the one way that loading and failure look.

use std::{any::Any, marker::PhantomData, sync::Arc, time::Duration};

use leptos::{prelude::*, task::spawn_local};

use super::{button, live};
use crate::{
    api::{Answer, ApiError, Call},
    settings::tr,
};

pub struct Remote<T> {
    loader: Loader,
    data: PhantomData<fn() -> T>,
}

/// The part that is the same code for every type of data.
#[derive(Clone, Copy)]
struct Loader {
    answer: RwSignal<Option<Answer<Data>>>,
    /// Whether what is shown answers an earlier request.
    is_stale: RwSignal<bool>,
    again: Trigger,
    last: StoredValue<Last>,
}

#[derive(Default)]
struct Last {
    turn: u32,
    url: String,
    is_due: bool,
    is_loading: bool,
    /// An equal answer must not redraw the page under the reader.
    text: Option<String>,
}

type Data = Arc<dyn Any + Send + Sync>;
type Erased = (Call<String>, Box<dyn Fn(&str) -> Answer<Data>>);

const POLL: Duration = Duration::from_secs(2);

impl<T: Send + Sync + 'static> Remote<T> {
    /// Fetches now, and again whenever `call` asks for something else. What is shown stays until then.
    pub fn new(call: impl Fn() -> Option<Call<T>> + 'static) -> Self {
        let erased = move || -> Option<Erased> {
            let Call { request, read } = call()?;
            Some((request.read_by(|text| Ok(text.to_owned())), Box::new(move |text| Ok(Arc::new(read(text)?)))))
        };
        Self { loader: Loader::start(Box::new(erased)), data: PhantomData }
    }

    /// Keeps fetching while `is_live` holds of the data, or the server is out of reach or asks for a pause.
    pub fn poll_while(self, is_live: impl Fn(&T) -> bool + 'static) -> Self {
        self.loader.poll(Box::new(move |data| data.downcast_ref().is_some_and(&is_live)));
        self
    }

    pub fn reload(self) {
        self.loader.reload();
    }

    pub fn get(self) -> Option<Arc<T>> {
        self.loader.answer.try_get()??.ok()?.downcast().ok()
    }

    pub fn error(self) -> Option<ApiError> {
        self.loader.answer.try_get()??.err()
    }

    pub fn is_stale(self) -> bool {
        self.loader.is_stale.try_get().unwrap_or_default()
    }

    pub fn view(self, loaded: impl Fn(Arc<T>) -> AnyView + Send + 'static) -> AnyView {
        live(move || self.get().map_or_else(|| self.status(), &loaded))
    }

    /// What stands in for the data: the error, or else that they are loading.
    pub fn status(self) -> AnyView {
        self.loader.status()
    }
}

impl Loader {
    fn start(call: Box<dyn Fn() -> Option<Erased>>) -> Self {
        let loader = Self {
            answer: RwSignal::new(None),
            is_stale: RwSignal::new(false),
            again: Trigger::new(),
            last: StoredValue::default(),
        };
        Effect::new(move || {
            loader.again.track();
            loader.load(call());
        });
        loader
    }

    fn load(self, call: Option<Erased>) {
        let url = call.as_ref().map(|(call, _)| call.request.url.clone()).unwrap_or_default();
        let is_other = self.last.with_value(|last| last.url != url);
        if !is_other && !self.last.with_value(|last| last.is_due) {
            return;
        }
        self.last.update_value(|last| {
            *last = Last { turn: last.turn + 1, url, is_due: false, is_loading: true, text: last.text.take() };
        });
        self.is_stale.set(is_other && call.is_some());
        let turn = self.last.with_value(|last| last.turn);
        let Some((call, read)) = call else {
            self.last.update_value(|last| last.text = None);
            return self.answer.set(None);
        };
        spawn_local(async move {
            let text = call.send().await;
            // Too late if the page is gone or has asked for something else.
            if self.last.try_with_value(|last| last.turn) != Some(turn) {
                return;
            }
            let is_same = self.last.with_value(|last| last.text.is_some() && last.text.as_ref() == text.as_ref().ok());
            if !is_same {
                self.answer.set(Some(text.as_ref().map_err(Clone::clone).and_then(|text| read(text))));
            }
            self.last.update_value(|last| (last.text, last.is_loading) = (text.ok(), false));
            self.is_stale.set(false);
        });
    }

    fn poll(self, is_live: Box<dyn Fn(&Data) -> bool>) {
        let poll = move || {
            let is_due = untrack(|| match self.answer.try_get().flatten() {
                Some(Ok(data)) => is_live(&data),
                Some(Err(error)) => error.status.is_none_or(|status| status == 429 || status >= 500),
                None => false,
            });
            if is_due && !self.last.with_value(|last| last.is_loading) && !document().hidden() {
                self.reload();
            }
        };
        if let Ok(timer) = set_interval_with_handle(poll, POLL) {
            on_cleanup(move || timer.clear());
        }
    }

    fn reload(self) {
        if self.last.try_update_value(|last| last.is_due = true).is_some() {
            self.again.notify();
        }
    }

    fn status(self) -> AnyView {
        match self.answer.try_get().flatten() {
            Some(Err(error)) => html! {
                <div class="notice bad" role="alert">
                    <span>{tr("This could not be loaded: ", "加载失败：")} {error.message} {tr(".", "。")}</span>
                    {button("", tr("Try again", "重试"), move || self.reload())}
                </div>
            },
            _ => html! { <p class="loading" role="status">{tr("Loading…", "加载中…")}</p> },
        }
    }
}

impl<T> Clone for Remote<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Remote<T> {}
