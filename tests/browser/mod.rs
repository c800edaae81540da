mod pages;

use inferwatch_domain::format::percent;
use serde_json::Value;

use crate::support::{Browser, PASSWORD, Server, list, text};

/// An admin signs in, reads a validated candidate's deltas and approves it. The chart shows it only afterwards.
pub async fn approve_in(browser: &Browser, server: &Server, candidate: &Value, screenshots: &str) {
    let points = list(&candidate["comparison"]["points"]);
    let throughputs = |side: &str| {
        let mut all: Vec<f64> =
            points.iter().map(|point| point[side]["output_tput_per_gpu"].as_f64().unwrap()).collect();
        all.sort_by(f64::total_cmp);
        all
    };
    browser.open(&format!("{}/inference", server.url)).await;
    assert_eq!(browser.dots().await, throughputs("old"));

    browser.click("Candidates").await;
    browser.click(&format!("#{}", candidate["id"])).await;
    browser.click("Sign in to decide").await;
    browser.fill("username", "admin").await;
    browser.fill("password", PASSWORD).await;
    browser.click("Sign in").await;
    browser.sees(".decision", "Approve").await;

    browser.sees(".headline", text(&candidate["why"])).await;
    for (row, point) in (1..).zip(points) {
        let delta = percent(point["deltas"]["output_tput_per_gpu"].as_f64().unwrap());
        browser.sees(&format!("#deltas tbody tr:nth-child({row}) .delta"), &delta).await;
    }
    browser.screenshot(&format!("{screenshots}-candidate")).await;
    browser.fill("reason", "<b>checked</b>").await;
    browser.click("Approve").await;
    browser.sees(".timeline", "Approved by admin: <b>checked</b>").await;

    browser.click("See it on the published curves").await;
    browser.sees("h1", "Inference").await;
    assert_eq!(browser.dots().await, throughputs("new"));
    browser.screenshot(&format!("{screenshots}-inference")).await;
    assert_eq!(browser.errors().await, [""; 0]);
}
