# Copy this to .github/workflows/inferwatch.yml. `inferwatch serve --github-pool LABEL` dispatches it once for each job.
# The runners need that label, and `inferwatch` of the server's version on their PATH.
name: Inferwatch
# The id in the name is how the server finds a run whose dispatch got no reply.
run-name: ${{ inputs.title }} [${{ inputs.id }}]

on:
  workflow_dispatch:
    inputs:
      id: { description: The dispatch's id, type: string, required: true }
      title: { description: The family and the point, type: string, required: true }
      pool: { description: The runners' label, type: string, required: true }
      job: { description: The job as JSON, type: string, required: true }

permissions:
  contents: read

jobs:
  measure:
    runs-on: [self-hosted, "${{ inputs.pool }}"]
    timeout-minutes: 540
    steps:
      # For launch scripts that live in the repository.
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Do the job
        # Inputs reach the shell only as variables, so none is read as a command.
        env:
          INFERWATCH_JOB: ${{ inputs.job }}
          INFERWATCH_POOL: ${{ inputs.pool }}
          # Any other setting of `inferwatch runner` goes here too:
          # INFERWATCH_EXECUTOR: process
          # INFERWATCH_ALLOW_MOUNT: /data/models:ro
          # INFERWATCH_ALLOW_SECRET: HF_TOKEN
          # HF_TOKEN: ${{ secrets.HF_TOKEN }}
        # With `exec`, a cancellation's signal reaches Inferwatch, which stops the engine.
        run: |
          printf '%s' "$INFERWATCH_JOB" >"$RUNNER_TEMP/job.json"
          exec inferwatch runner --name "$RUNNER_NAME" --job "$RUNNER_TEMP/job.json" --out "$RUNNER_TEMP/inferwatch"

      - if: always()
        uses: actions/upload-artifact@v5
        with:
          name: inferwatch-${{ github.run_attempt }}
          path: ${{ runner.temp }}/inferwatch
          if-no-files-found: ignore
          retention-days: 7
