use super::approve_in;
use crate::support::{Browser, Lab, Process, Server, inferwatch};

#[tokio::test]
async fn an_admin_approves_a_slower_image_with_a_reason() {
    let Some((lab, browser)) = Lab::new().await.zip(Browser::start().await) else { return };
    lab.push("v1", "paced 2");
    let server = Server::start(&lab.family("a", 1).replace("framework: sglang", "framework: <img src=x>"), &[]).await;
    browser.open(&server.url).await;
    browser.sees("main", "Nothing is published yet").await;
    browser.click("Candidates").await;
    browser.sees("#families", "No runner of the pool cpu is online").await;
    browser.screenshot("paced-empty").await;

    let _runner = server.runner("process").await;
    lab.push("v2", "paced 5");
    browser.sees("main", "Needs a decision").await;
    approve_in(&browser, &server, &server.candidate(1, "validated").await, "paced").await;

    let hover = "echarts.getInstanceByDom(document.querySelector('.chart')).dispatchAction({ type: 'showTip', seriesIndex: 1, dataIndex: 0 })";
    browser.script(hover).await;
    browser.sees(".chart", "cpu <img src=x> fp8").await;
    assert_eq!(browser.script("return document.querySelectorAll('main img').length").await, 0);
}

#[tokio::test]
async fn a_newcomer_approves_an_upgrade_in_the_demo() {
    let Some(browser) = Browser::start().await else { return };
    let mut demo = Process::start(inferwatch().args(["serve", "--demo", "--listen", "127.0.0.1:0"]));
    let url = format!("http://{}", demo.word_after("on http://").await);
    browser.open(&format!("{url}/candidates/1")).await;
    browser.sees(".demo", "SemiAnalysis's InferenceX").await;
    let last = browser.sees("#deltas tbody tr:last-child", "c160").await;
    assert!(last.contains("+9.1%") && last.contains("baseline has medians, this run means"), "{last}");

    browser.click("Sign in to decide").await;
    browser.sees("form", "filled in for you").await;
    browser.screenshot("demo-sign-in").await;
    browser.click("Sign in").await;
    browser.click("Approve").await;
    browser.sees(".verdict", "approved").await;
    browser.page.refresh().await.unwrap();
    browser.sees(".account", "Sign out").await;
    assert_eq!(browser.errors().await, [""; 0]);
}

#[tokio::test]
async fn the_view_of_the_curves_lives_in_its_address() {
    let Some(browser) = Browser::start().await else { return };
    let server = Server::start("", &["--demo"]).await;
    browser.open(&format!("{}/infx/inference?unofficialRun=38758181864", server.url)).await;
    browser.sees("main", "Unofficial run 38758181864").await;
    assert_eq!(browser.dots().await.len(), 42 + 3);

    browser.click("Remove").await;
    browser.click("DeepSeek-V4-Pro").await;
    browser.sees("#points", "nightly-dev-20260827").await;
    assert_eq!(browser.page.current_url().await.unwrap().query(), Some("g_model=DeepSeek-V4-Pro"));
    assert_eq!(browser.dots().await.len(), 12);
    browser.page.back().await.unwrap();
    browser.sees("#points", "dev-muse-spark-open").await;
    assert_eq!(browser.errors().await, [""; 0]);

    for (path, message) in [
        ("candidates/99", "candidate 99 not found"),
        ("inference?unofficialRun=7", "Run 7 not found"),
        ("x", "No such page"),
    ] {
        browser.open(&format!("{}/{path}", server.url)).await;
        browser.sees("main", message).await;
    }
}

#[tokio::test]
async fn the_pages_that_a_report_links_show_its_run() {
    let Some(browser) = Browser::start().await else { return };
    let server = Server::start("", &["--demo"]).await;
    browser.open(&format!("{}/runs/40469520772", server.url)).await;
    browser.sees(".verdict", "unofficial").await;
    browser.screenshot("demo-run").await;
    browser.click("Its evals").await;
    browser.sees("#scores tbody tr:first-child", "97.50%").await;
    browser.sees("#scores tbody tr:nth-child(5)", "97.88%").await;
    browser.screenshot("demo-evaluation").await;
    assert_eq!(browser.errors().await, [""; 0]);
}
