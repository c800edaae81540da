use std::{os::unix::process::CommandExt, path::Path, process::Command};

use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use inferwatch_testkit::program;
use serde_json::{Value, json};

use super::{Process, eventually, list, text};

/// Headless Chromium, which can reach nothing but loopback.
pub struct Browser {
    pub page: Client,
    driver_url: String,
    session: String,
    driver: Process,
}

impl Browser {
    pub async fn start() -> Option<Self> {
        program("chromedriver", &["--version"])?;
        let mut driver = Process::start(Command::new("chromedriver").arg("--port=0").process_group(0));
        let port = driver.word_after("successfully on port ").await;
        let driver_url = format!("http://127.0.0.1:{}", port.trim_end_matches('.'));
        let args = [
            "--headless",
            "--no-sandbox",
            "--window-size=1440,1200",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        let wishes = json!({ "goog:chromeOptions": { "args": args }, "goog:loggingPrefs": { "browser": "ALL" } });
        let mut builder = ClientBuilder::new(HttpConnector::new());
        let page = builder.capabilities(wishes.as_object().unwrap().clone()).connect(&driver_url).await.unwrap();
        Some(Self { session: page.session_id().await.unwrap().unwrap(), page, driver_url, driver })
    }

    pub async fn open(&self, url: &str) {
        self.page.goto(url).await.unwrap();
    }

    /// Waits until the first element that `selector` finds shows `wanted`, and returns all its text.
    pub async fn sees(&self, selector: &str, wanted: &str) -> String {
        let shown = async || self.page.find(Locator::Css(selector)).await.ok()?.text().await.ok();
        eventually(&format!("`{wanted}` in {selector}"), async || shown().await.filter(|shown| shown.contains(wanted)))
            .await
    }

    /// Clicks the link, button or option whose text starts with `label`, once it is there.
    pub async fn click(&self, label: &str) {
        let path = format!(
            "//*[self::a or self::button or self::option][starts-with(normalize-space(), '{label}')][not(@disabled)]"
        );
        eventually(label, async || self.page.find_all(Locator::XPath(&path)).await.ok()?.pop()?.click().await.ok())
            .await;
    }

    pub async fn fill(&self, name: &str, value: &str) {
        let field = eventually(name, async || self.page.find(Locator::Css(&format!("[name={name}]"))).await.ok()).await;
        field.clear().await.unwrap();
        field.send_keys(value).await.unwrap();
    }

    pub async fn script(&self, code: &str) -> Value {
        self.page.execute(code, vec![]).await.unwrap()
    }

    /// The y values of the dots that ECharts has drawn, sorted.
    pub async fn dots(&self) -> Vec<f64> {
        let code = "const chart = document.querySelector('.chart canvas') && echarts.getInstanceByDom(document.querySelector('.chart'));
            return chart && chart.getOption().series.filter(s => s.type == 'scatter').flatMap(s => s.data.map(d => d.value[1])).sort((a, b) => a - b)";
        eventually("a chart", async || serde_json::from_value(self.script(code).await).ok()).await
    }

    /// Kept in the target folder, for a person to look at.
    pub async fn screenshot(&self, name: &str) {
        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.png"));
        std::fs::write(file, self.page.screenshot().await.unwrap()).unwrap();
    }

    /// The console's errors since the last call.
    pub async fn errors(&self) -> Vec<String> {
        let url = format!("{}/session/{}/se/log", self.driver_url, self.session).parse().unwrap();
        let request = inferwatch_http::client_for(&url).build().unwrap().post(url).json(&json!({ "type": "browser" }));
        let log: Value = request.send().await.unwrap().json().await.unwrap();
        list(&log["value"])
            .iter()
            .filter(|entry| entry["level"] == "SEVERE")
            .map(|entry| text(&entry["message"]).to_owned())
            .collect()
    }
}

impl Drop for Browser {
    /// Chromium outlives its driver, but is in the driver's group.
    fn drop(&mut self) {
        let _ = nix::sys::signal::killpg(self.driver.pid(), nix::sys::signal::Signal::SIGTERM);
    }
}
