#!/usr/bin/env bash
# The load benchmark for the paper's open models on one A100. It has not been run on a GPU.
#
#   DATA=data benchmarks/bench_a100.sh 40|80 [flags for every `logictrack bench`]
#
#   DATA       the folder with the publishers' files (docs/datasets.md)
#   BENCHMARK  the problems (proverqa)
#   OUT        where the runs go, a folder for each model (runs/bench/a100-40 or -80)
#   MODELS     separated by spaces. Llama and Mistral need HF_TOKEN
set -euo pipefail

# A block has four times its concurrency in problems, each with premises of its own.
case ${1-} in
  40) load=(--concurrency "1,4,16,32" --rate "0.5,1,2") ;;
  80) load=(--concurrency "1,4,16,48" --rate "0.5,1,2,4") ;;
  *) echo "usage: $0 40|80 [flags]" >&2; exit 2 ;;
esac

: "${DATA:?name the folder that holds the benchmarks}"
: "${BENCHMARK:=proverqa}"
: "${OUT:=runs/bench/a100-$1}"
: "${MODELS:=Qwen/Qwen2.5-7B-Instruct Qwen/Qwen2.5-14B-Instruct meta-llama/Llama-3.1-8B-Instruct
mistralai/Mistral-7B-Instruct-v0.3}"
PATH="$(dirname "$0")/../.venv/bin:$PATH"

status=0
for model in $MODELS; do
  # One model's trouble, such as a missing token, should not cost the others their turn.
  logictrack bench "$BENCHMARK" --data "$DATA" --model "$model" --out "$OUT/${model##*/}" \
    "${load[@]}" --max-tokens 2048 --max-model-len 16384 --solver-threads 8 "${@:2}" || status=$?
  ((status != 130)) || break
done
exit "$status"
