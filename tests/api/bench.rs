use std::{net::TcpListener, process::Command};

use serde_json::{Value, json};
use tokio::net::TcpStream;
use wiremock::{Mock, MockServer, ResponseTemplate, matchers::any};

use crate::support::{Process, eventually, inferwatch, paced_engine, run};

fn bench(url: &str, more: &str) -> (i32, Value, String) {
    let args =
        format!("bench --url {url} --model paced --isl 32 --osl 65 --concurrency 2 --requests 4 --format json {more}");
    let (code, output, errors) = run(inferwatch().args(args.split_whitespace()));
    (code, serde_json::from_str(&output).unwrap_or_default(), errors)
}

#[tokio::test]
async fn tokens_are_counted_from_usage_whatever_the_chunks_hold() {
    let Some(engine) = paced_engine() else { return };
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let _engine = Process::start(Command::new(engine).args([&address.port().to_string(), "50", "10", "4"]));
    eventually("the engine", async || TcpStream::connect(address).await.ok()).await;

    for flags in ["--range-ratio 1 --gpus 2", "--range-ratio 1 --gpus 2 --chat"] {
        let (code, result, _) = bench(&format!("http://{address}"), flags);
        let figure = |key: &str| result["metrics"][key].as_f64().unwrap();
        assert_eq!((code, &result["completed"], figure("total_generation_tokens")), (0, &json!(4), 260.0));
        assert!(figure("median_ttft") >= 0.05, "the role chunk is not a token: {result}");
        assert!((figure("median_tpot") - 0.010).abs() < 0.001 && figure("mean_itl") > 0.03, "{result}");
        assert_eq!(figure("output_tput_per_gpu"), figure("output_tput_tps") / 2.0);
    }
}

#[tokio::test]
async fn a_failed_measurement_exits_1_and_bad_input_2() {
    let engine = MockServer::start().await;
    let refusal = ResponseTemplate::new(400).set_body_json(json!({ "error": { "message": "context too short" } }));
    Mock::given(any()).respond_with(refusal).mount(&engine).await;
    let (code, result, errors) = bench(&engine.uri(), "");
    assert_eq!((code, &result["completed"], &result["failed"]), (1, &json!(0), &json!(4)));
    assert!(errors.contains("HTTP 400: context too short"), "{errors}");
    assert_eq!(bench("http://127.0.0.1:1", "").0, 1);
    assert_eq!((bench(&engine.uri(), "--range-ratio 2").0, bench("localhost", "").0), (2, 2));
}
