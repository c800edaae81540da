# llama.cpp on any CPU. The image is an old build on purpose, so that the first scan finds a newer one.
smollm2-q8-cpu-llama.cpp:
  image: ghcr.io/ggml-org/llama.cpp:server-b8840
  model: SmolLM2-135M-Instruct
  model-prefix: smollm2
  precision: q8_0
  framework: llama.cpp
  runner: cpu
  multinode: false
  serve:
    command: [/app/llama-server]
    args:
      model: /models/smollm2.gguf
      port: "{port}"
      parallel: "{conc}"
      ctx-size: 2048
    # The runner needs `--allow-mount /var/tmp/models:ro`.
    mounts: ["/var/tmp/models:/models:ro"]
  # A CPU that does other work too is far noisier than a GPU server.
  limits: { throughput: 15, tpot: 15, ttft: 50, point: 30 }
  scenarios:
    fixed-seq-len:
    - isl: 64
      osl: 32
      search-space:
      - { tp: 1, conc-list: [1, 2, 4] }
