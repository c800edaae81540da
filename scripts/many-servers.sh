#!/usr/bin/env bash
# Two servers on one PostgreSQL, with 50 runners on 2,000 short jobs. One server is killed midway, and one runner is cut
# off from the network. `cargo test` runs the same with a smaller fleet.
set -euo pipefail
cd "$(dirname "$0")/.."

export FLEET_RUNNERS=${FLEET_RUNNERS:-50} FLEET_JOBS=${FLEET_JOBS:-2000}
scripts/with-postgres.sh cargo test --workspace --test blackbox -- --nocapture many_servers::every_job_has_one_result
