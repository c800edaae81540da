#!/usr/bin/env bash
# Starts SGLang's prefill workers, decode workers and router in a Slurm job, and measures them through the router.
# Its arguments go to every worker. docs/scripts.md lists its variables.
set -euo pipefail

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
container=()
if [[ -n ${CONTAINER_IMAGE:-} ]]; then
    container=("--container-image=$CONTAINER_IMAGE" "--container-mounts=$CONTAINER_MOUNTS" --no-container-entrypoint)
fi
engine_args=("$@") steps=() workers=() routes=()
node=-1 port=${PORT:?}
trap 'kill "${steps[@]}" 2>/dev/null || true' EXIT

# start_on NODE COMMAND...
start_on() {
    srun --overlap --nodes=1 --ntasks=1 --cpu-bind=none --nodelist="$1" "${container[@]}" "${@:2}" &
    steps+=($!)
}

# start_role ROLE WORKERS TP EP DP_ATTENTION. A role begins on a node of its own, unless the cluster has no GPUs.
start_role() {
    local role=$1 count=$2 tp=$3 used=$GPUS_PER_NODE worker
    local sizes=(--tp-size "$tp" --ep-size "$4")
    [[ $5 != true ]] || sizes+=(--dp-size "$tp" --enable-dp-attention)
    if ((GPUS_PER_NODE > 0 && tp > GPUS_PER_NODE)); then
        echo "error: this script keeps a worker on one node, and a $role worker needs $tp GPUs" >&2
        exit 1
    fi
    for ((worker = 0; worker < count; worker++)); do
        if ((used + tp > GPUS_PER_NODE)); then node=$((GPUS_PER_NODE > 0 ? node + 1 : 0)) used=0; fi
        port=$((port + 2))
        local address own=(--disaggregation-mode "$role" --host 0.0.0.0 --port "$port")
        address=$(scontrol show node "${nodes[node]}" | grep -o 'NodeAddr=[^ ]*')
        workers+=("http://${address#*=}:$port")
        routes+=("--$role" "${workers[-1]}")
        if [[ $role == prefill ]]; then
            own+=(--disaggregation-bootstrap-port $((port + 1)))
            routes+=($((port + 1)))
        fi
        start_on "${nodes[node]}" env "CUDA_VISIBLE_DEVICES=$(seq -s, "$used" $((used + tp - 1)))" \
            python3 -m sglang.launch_server "${engine_args[@]}" "${sizes[@]}" "${own[@]}"
        used=$((used + tp))
    done
}

# The family's `timeout` bounds this wait.
await_health() {
    local step
    until curl --silent --fail --noproxy '*' --max-time 30 --output /dev/null "$1/health"; do
        for step in "${steps[@]}"; do
            kill -0 "$step" 2>/dev/null || { echo "a worker or the router ended before $1 was healthy" >&2; exit 1; }
        done
        sleep 1
    done
}

start_role prefill "$PREFILL_NUM_WORKERS" "$PREFILL_TP" "$PREFILL_EP" "$PREFILL_DP_ATTN"
start_role decode "$DECODE_NUM_WORKERS" "$DECODE_TP" "$DECODE_EP" "$DECODE_DP_ATTN"
for worker in "${workers[@]}"; do await_health "$worker"; done

# Slurm runs this script on the job's first node.
router=http://127.0.0.1:$PORT
start_on "${nodes[0]}" python3 -m sglang_router.launch_router --pd-disaggregation "${routes[@]}" --port "$PORT"
await_health "$router"

if [[ $EVAL_ONLY == true ]]; then
    task=(eval "$EVAL_TASK" ${EVAL_LIMIT:+--limit "$EVAL_LIMIT"})
else
    task=(bench --isl "$ISL" --osl "$OSL" --range-ratio "$RANDOM_RANGE_RATIO")
fi
"$INFERWATCH" "${task[@]}" --url "$router" --model "$MODEL" --concurrency "$CONC" --format json \
    >"$RESULT_DIR/$RESULT_FILENAME.json"
