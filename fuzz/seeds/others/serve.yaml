a:
  image: a/b:v1
  model: org/m
  model-prefix: m
  precision: fp8
  framework: sglang
  runner: h100
  watch: { channel: release, match: 'v\d+' }
  serve:
    command: [sh, -c, "serve --flash-attn --draft-max 4"]
    args: { port: "{port}", graph-bs: "{conc}", kind: fast_path }
    env: { TOKEN: "{secret:HF_TOKEN}" }
    mounts: ["/a:/b:ro"]
  scenarios:
    fixed-seq-len:
    - { isl: 8192, osl: 1024, search-space: [{ tp: 2, conc-start: 8, conc-end: 20, args: { -n: [1, b] } }] }
