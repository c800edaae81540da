# The demo's families, with the shapes that the runs in campaigns.json have. None has a `serve` block, so none runs.

dsv4-fp4-b200-sglang:
  image: lmsysorg/sglang:nightly-dev-20260827-20621aa1
  model: DeepSeek-V4-Pro
  model-prefix: dsv4
  precision: fp4
  framework: sglang
  runner: b200
  multinode: false
  watch: { channel: off, start: manual }
  scenarios:
    agentic-coding:
    - search-space:
      - tp: 8
        spec-decoding: draft_model
        conc-list: [1, 2, 3, 4, 5]
      - tp: 8
        spec-decoding: draft_model
        kv-offloading: dram
        kv-offload-backend: { name: hicache }
        conc-list: [8, 10, 16]
      - tp: 8
        ep: 8
        dp-attn: true
        spec-decoding: draft_model
        kv-offloading: dram
        kv-offload-backend: { name: hicache }
        conc-list: [64, 96, 128, 160]

musespark-fp4-b200-sglang:
  image: lmsysorg/sglang:dev-muse-spark-open@sha256:8cfc5a72cb296771f5f8a4a4688cb6d05685610a830cbb616fa4ab0eb7bb2b0a
  model: Muse-Spark-Open
  model-prefix: musespark
  precision: fp4
  framework: sglang
  runner: b200
  multinode: true
  watch: { channel: off, start: manual }
  scenarios:
    agentic-coding:
    - search-space:
      - prefill: { num-worker: 1, tp: 8, ep: 8, dp-attn: false }
        decode: { num-worker: 0, tp: 8, ep: 8, dp-attn: false }
        spec-decoding: draft_model
        conc-list: [3, 4, 10, 14]
      - prefill: { num-worker: 1, tp: 4, ep: 4, dp-attn: false }
        decode: { num-worker: 0, tp: 4, ep: 4, dp-attn: false }
        spec-decoding: draft_model
        conc-list: [8, 16]
      - prefill: { num-worker: 1, tp: 4, ep: 4, dp-attn: false }
        decode: { num-worker: 0, tp: 4, ep: 4, dp-attn: false }
        spec-decoding: draft_model
        kv-offloading: dram
        kv-offload-backend: { name: hicache }
        conc-list: [20, 32, 40]

qwen3.5-fp8-b200-dynamo-sglang:
  image: lmsysorg/sglang:nightly-dev-cu13-20260918-20518d85
  model: Qwen-3.5-397B-A17B
  model-prefix: qwen3.5
  precision: fp8
  framework: dynamo-sglang
  runner: b200
  multinode: true
  disagg: true
  watch: { channel: off, start: manual }
  scenarios:
    agentic-coding:
    - search-space:
      - prefill: { num-worker: 1, tp: 4, ep: 1, dp-attn: false }
        decode: { num-worker: 1, tp: 4, ep: 1, dp-attn: false }
        spec-decoding: mtp
        conc-list: [8, 16, 24, 32, 48, 64]

qwen3.5-fp8-b300-sglang:
  image: lmsysorg/sglang:v0.5.16-cu130
  model: Qwen-3.5-397B-A17B
  model-prefix: qwen3.5
  precision: fp8
  framework: sglang
  runner: b300
  multinode: false
  watch: { channel: off, start: manual }
  scenarios:
    agentic-coding:
    - search-space:
      - tp: 2
        ep: 2
        spec-decoding: mtp
        conc-list: [1, 4, 8, 12, 16, 20, 24, 28, 32]
      - tp: 4
        spec-decoding: mtp
        conc-list: [1, 4, 8, 12, 16, 20, 24, 28, 32, 40, 48, 56, 60, 64, 68, 72]
      - tp: 2
        ep: 2
        spec-decoding: mtp
        kv-offloading: dram
        kv-offload-backend: { name: hicache }
        conc-list: [32, 34, 36, 38, 40, 44, 48, 52, 56]

qwen3.5-fp8-gb300-dynamo-sglang:
  image: lmsysorg/sglang:nightly-dev-cu13-20260913-fa663e72
  model: Qwen-3.5-397B-A17B
  model-prefix: qwen3.5
  precision: fp8
  framework: dynamo-sglang
  runner: gb300
  multinode: true
  disagg: true
  watch: { channel: off, start: manual }
  scenarios:
    agentic-coding:
    - search-space:
      - prefill: { num-worker: 1, tp: 1, ep: 1, pp: 4, dp-attn: false }
        decode: { num-worker: 1, tp: 4, ep: 4, dp-attn: true }
        spec-decoding: mtp
        conc-list: [200]
      - prefill: { num-worker: 5, tp: 1, ep: 1, pp: 4, dp-attn: false }
        decode: { num-worker: 3, tp: 4, ep: 4, dp-attn: true }
        spec-decoding: mtp
        conc-list: [1000]
