use inferwatch_testkit::shared;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Server, list, run, text};

const EXAMPLES: [&str; 4] = [
    include_str!("../../examples/sglang-nvidia.yaml"),
    include_str!("../../examples/sglang-amd.yaml"),
    include_str!("../../examples/vllm.yaml"),
    include_str!("../../examples/llama-cpp-cpu.yaml"),
];

#[tokio::test]
async fn every_example_loads_and_queues_its_baseline() {
    let server = Server::start(&EXAMPLES.concat().replace("ghcr.io/", "127.0.0.1:1/"), &[]).await;
    let families = server.get("/api/v1/families").await;
    assert_eq!(list(&families).len(), 4);
    for family in list(&families) {
        let status = server.family_status(text(&family["key"]), "measuring").await;
        assert!(status["jobs"] == family["points"] && text(&status["waiting"]).starts_with("No runner of the pool"));
    }
}

#[tokio::test]
async fn a_bad_family_file_is_refused_with_its_line_and_key_and_changes_nothing() {
    let mut server = Server::start(EXAMPLES[0], &[]).await;
    let specs = async |server: &Server| {
        Vec::from_iter(list(&server.get("/api/v1/families").await).iter().map(|family| family["spec"].clone()))
    };
    let before = specs(&server).await;
    let bad = format!("{}{}", EXAMPLES[0].replace("fp8", "fp4"), EXAMPLES[2].replace("conc-start", "conc-from"));
    let line = bad.lines().position(|line| line.contains("conc-from")).unwrap() + 1;
    let names_the_fault =
        |message: &str| message.contains(&format!("line {line}: ")) && message.contains("search-space[0].conc-from");

    let (status, refusal) = server.try_post("families", json!(bad)).await;
    assert!(status == 400 && names_the_fault(text(&refusal["error"])), "{refusal}");
    server.process.stop(Signal::SIGTERM);
    std::fs::write(server.family_file(), &bad).unwrap();
    let (code, _, error) = run(&mut server.command());
    assert!(code == 2 && names_the_fault(&error), "{error}");

    std::fs::write(server.family_file(), "").unwrap();
    server.restart().await;
    assert_eq!(specs(&server).await, before);
}

#[tokio::test]
async fn inferencexs_master_file_loads_unchanged() {
    let Some(folder) = shared("data/matrix") else { return };
    let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    // None of these has a `serve` block, so no registry is asked about them.
    let server = Server::start(&read("nvidia-master.yaml"), &[]).await;
    let (families, expected) =
        (server.get("/api/v1/families").await, serde_json::from_str::<Value>(&read("nvidia-expected.json")).unwrap());
    assert_eq!(list(&families).len(), 152);
    for family in list(&families) {
        let rows = list(&expected[text(&family["key"])]["benchmarks"]);
        let points: usize = rows.iter().map(|row| row["conc"].as_array().map_or(1, Vec::len)).sum();
        assert_eq!(
            (&family["points"], text(&family["status"]["kind"])),
            (&json!(points), "unmeasurable"),
            "{}",
            family["key"]
        );
    }
}
