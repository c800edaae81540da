//! Forms, and the requests that they start.

use std::pin::Pin;

use leptos::{ev::SubmitEvent, prelude::*, task::spawn_local};
use wasm_bindgen::JsCast;
use web_sys::{FormData, HtmlFormElement};

use super::{Options, clicked, maybe};
use crate::api::Answer;

/// A request that a button starts: whether it is under way, and what came of it.
#[derive(Clone, Copy, Default)]
pub struct Task {
    is_running: RwSignal<bool>,
    outcome: RwSignal<Option<Result<String, String>>>,
}

/// What a form held when it was sent.
pub struct Fields {
    data: FormData,
    form: HtmlFormElement,
    /// The `value` of the button that sent it.
    pub button: String,
}

impl Task {
    /// The request ends with a sentence to show, or an empty one.
    pub fn run(self, request: impl Future<Output = Answer<String>> + 'static) {
        self.run_boxed(Box::pin(request));
    }

    fn run_boxed(self, request: Pin<Box<dyn Future<Output = Answer<String>>>>) {
        self.is_running.set(true);
        self.outcome.set(None);
        spawn_local(async move {
            let outcome = request.await.map_err(|error| error.message);
            // The request may have led to another page.
            self.outcome.try_set(Some(outcome));
            self.is_running.try_set(false);
        });
    }

    pub fn is_running(self) -> bool {
        self.is_running.try_get().unwrap_or_default()
    }

    pub fn outcome(self) -> AnyView {
        maybe(move || match self.outcome.get()? {
            Ok(said) => (!said.is_empty()).then(|| html! { <p class="notice good" role="status">{said}</p> }),
            Err(error) => Some(html! { <p class="notice bad sentence" role="alert">{error}</p> }),
        })
    }

    pub fn button(self, class: &'static str, label: &str, act: impl Fn() + 'static) -> AnyView {
        self.any_button("button", class, "", label.to_owned(), clicked(act))
    }

    /// A form's button. `value` tells it from the form's others.
    pub fn submit(self, class: &'static str, value: &'static str, label: &str) -> AnyView {
        self.any_button("submit", class, value, label.to_owned(), clicked(|| ()))
    }

    fn any_button(
        self,
        kind: &'static str,
        class: &'static str,
        value: &'static str,
        label: String,
        act: Box<dyn FnMut(web_sys::MouseEvent)>,
    ) -> AnyView {
        html! { <button type=kind class=class value=value disabled=move || self.is_running() on:click=act>{label}</button> }
    }
}

impl Fields {
    /// As typed.
    pub fn exact(&self, name: &str) -> String {
        self.data.get(name).as_string().unwrap_or_default()
    }

    pub fn text(&self, name: &str) -> String {
        self.exact(name).trim().to_owned()
    }

    /// Items with commas or spaces between.
    pub fn words(&self, name: &str) -> Vec<String> {
        self.text(name).split([',', ' ', '，']).filter(|word| !word.is_empty()).map(str::to_owned).collect()
    }

    /// Items with commas between, which may hold spaces.
    pub fn items(&self, name: &str) -> Vec<String> {
        self.text(name).split([',', '，']).map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }

    pub fn file(&self, name: &str) -> Option<web_sys::File> {
        self.data.get(name).dyn_into().ok()
    }

    pub fn clear(&self) {
        self.form.reset();
    }
}

pub fn form(class: &'static str, parts: Vec<AnyView>, send: impl Fn(Fields) + 'static) -> AnyView {
    boxed_form(class, parts, Box::new(send))
}

fn boxed_form(class: &'static str, parts: Vec<AnyView>, send: Box<dyn Fn(Fields)>) -> AnyView {
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let form: HtmlFormElement = event_target(&event);
        let button = event.submitter().and_then(|button| button.get_attribute("value")).unwrap_or_default();
        if let Ok(data) = FormData::new_with_form(&form) {
            send(Fields { data, form, button });
        }
    };
    html! { <form class=class on:submit=submit>{parts}</form> }
}

/// One field of a form.
#[derive(Default)]
pub struct Field {
    name: &'static str,
    label: &'static str,
    kind: &'static str,
    value: String,
    hint: String,
    is_required: bool,
}

pub fn field(name: &'static str, label: &'static str) -> Field {
    Field { name, label, kind: "text", ..Field::default() }
}

impl Field {
    pub fn kind(self, kind: &'static str) -> Self {
        Self { kind, ..self }
    }

    pub fn value(self, value: &str) -> Self {
        Self { value: value.to_owned(), ..self }
    }

    pub fn hint(self, hint: &str) -> Self {
        Self { hint: hint.to_owned(), ..self }
    }

    pub fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub fn view(self) -> AnyView {
        let Self { name, label, kind, value, hint, is_required } = self;
        let input = match kind {
            "lines" => html! { <textarea name=name rows="2" placeholder=hint required=is_required>{value}</textarea> },
            _ => html! {
                <input name=name type=kind value=value placeholder=hint required=is_required step="any"
                    autocapitalize="none" spellcheck="false" />
            },
        };
        html! { <label class="field"><span>{label}</span>{input}</label> }
    }

    pub fn among(self, choices: Options) -> AnyView {
        let choices =
            Vec::from_iter(choices.into_iter().map(|(value, name)| html! { <option value=value>{name}</option> }));
        html! { <label class="field"><span>{self.label}</span><select name=self.name>{choices}</select></label> }
    }
}

/// Asks before something that cannot be undone.
pub fn confirmed(question: &str) -> bool {
    window().confirm_with_message(question).unwrap_or_default()
}
