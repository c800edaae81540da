b:
  image: a/b:v1
  model: org/m
  model-prefix: m
  precision: fp4
  framework: dynamo-trt
  runner: cluster:gb200
  multinode: true
  disagg: true
  evals: [gsm8k, gpqa]
  node: { gpus-per-node: 4, available-cpu-dram-mib: 1000 }
  script: { command: [run.sh] }
  scenarios:
    agentic-coding:
    - dram-utilization: 0.8
      search-space:
      - conc-list: [16, 1]
        kv-offloading: dram
        kv-offload-backend: { name: x }
        srt-recipe: "r.yaml:zip_override_a[1]"
        prefill: &role { num-worker: 1, tp: 4, ep: 1, dp-attn: false, additional-settings: [A=b] }
        decode: { <<: *role, tp: 8 }
