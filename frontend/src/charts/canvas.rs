//! Shows a charming chart. charming's own renderer cannot dispose of one.

use charming::Chart;
use leptos::{ev, html::Div, prelude::*};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    type Echarts;

    #[wasm_bindgen(js_namespace = echarts)]
    fn init(element: &web_sys::HtmlElement) -> Echarts;

    #[wasm_bindgen(method, js_name = setOption)]
    fn set_option(this: &Echarts, option: &JsValue, replace: bool);

    #[wasm_bindgen(method)]
    fn resize(this: &Echarts);

    #[wasm_bindgen(method)]
    fn dispose(this: &Echarts);
}

#[component]
pub fn Canvas(chart: Chart, description: String) -> impl IntoView {
    let element = NodeRef::<Div>::new();
    let drawn = StoredValue::new_local(None::<Echarts>);
    let option = serde_json::to_string(&chart).ok().and_then(|json| js_sys::JSON::parse(&json).ok());
    Effect::new(move || {
        if let Some((element, option)) = element.get().zip(option.as_ref()) {
            drawn.update_value(|drawn| drawn.get_or_insert_with(|| init(&element)).set_option(option, true));
        }
    });
    let with_chart = move |act: fn(&Echarts)| _ = drawn.try_with_value(|drawn| drawn.as_ref().map(act));
    let resizing = window_event_listener(ev::resize, move |_| with_chart(Echarts::resize));
    on_cleanup(move || {
        resizing.remove();
        with_chart(Echarts::dispose);
    });
    view! { <div class="chart" role="img" aria-label=description node_ref=element></div> }
}
