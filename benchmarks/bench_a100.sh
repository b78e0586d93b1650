#!/usr/bin/env bash
# The load benchmark for the paper's open models on one A100. It has not been run on a GPU.
#
#   benchmarks/bench_a100.sh 40|80 [flags for every `logictrack bench`]
#
# Each model gets one server, which is calibrated and then given a puzzle, an everyday and a policy
# workload. OUT/report.html has it all in one file, with no key, path or host name, and is written
# again after each model. Run again, the script skips the models that it finished.
#
#   MODELS       separated by spaces. Llama and Mistral need HF_TOKEN
#   OUT          where the runs go, a folder for each model (runs/bench/a100-40 or -80)
#   DATA         a folder with the publishers' files. Without it they are downloaded
#   BENCHMARK    the puzzles (proverqa)
#   RULES        the policy (policies/leave.toml), and QUESTIONS to it (policies/leave.jsonl)
#   CALIBRATION  labelled problems, in place of the shipped ones
#   CONCURRENCY, RATE, ROUNDS, MAX_TOKENS   as the flags of `logictrack bench`
set -euo pipefail

case ${1-} in
  40) : "${CONCURRENCY:=1,4,16,32}" "${RATE:=0.5,1,2}" ;;
  80) : "${CONCURRENCY:=1,4,16,48}" "${RATE:=0.5,1,2,4}" ;;
  *) echo "usage: $0 40|80 [flags]" >&2; exit 2 ;;
esac

here=$(dirname "$0")
: "${BENCHMARK:=proverqa}" "${ROUNDS:=3}" "${MAX_TOKENS:=2048}" "${OUT:=runs/bench/a100-$1}"
: "${RULES:=$here/policies/leave.toml}" "${QUESTIONS:=$here/policies/leave.jsonl}"
: "${MODELS:=Qwen/Qwen2.5-7B-Instruct Qwen/Qwen2.5-14B-Instruct meta-llama/Llama-3.1-8B-Instruct
mistralai/Mistral-7B-Instruct-v0.3}"
PATH="$here/../.venv/bin:$PATH"

flags=(--policy "$RULES" "$QUESTIONS" --calibrate="${CALIBRATION-}")
flags+=(--concurrency "$CONCURRENCY" --rate "$RATE" --rounds "$ROUNDS" --max-tokens "$MAX_TOKENS")
flags+=(--max-model-len 16384 --solver-threads 8)
[[ -z ${DATA-} ]] || flags+=(--data "$DATA")

folders=()
status=0
for model in $MODELS; do
  folders+=("$OUT/$(basename "$model")")
  # One model's trouble, such as a missing token, should not cost the others their turn.
  if [[ -e ${folders[-1]}/finished ]]; then
    echo "${folders[-1]} has results already. Delete it to measure $model again" >&2
  else
    # Timings cannot be resumed, so a run that broke off is kept under another name.
    [[ ! -e ${folders[-1]} ]] || mv --backup=numbered -T "${folders[-1]}" "${folders[-1]}.unfinished"
    code=0
    logictrack bench "$BENCHMARK" everyday --model "$model" --out "${folders[-1]}" \
      "${flags[@]}" "${@:2}" || code=$?
    ((code == 0)) || status=$code
    ((code > 1)) || touch "${folders[-1]}/finished"  # With 1, only some requests failed.
  fi
  if logictrack bench --report "${folders[@]}" --out "$OUT" >/dev/null; then
    echo "The report so far is $OUT/report.html" >&2
  fi
  ((status != 130)) || break
done
exit "$status"
