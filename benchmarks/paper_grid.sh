#!/usr/bin/env bash
# The LogicTrack paper's experiments, with method ledger beside them. Run it again to resume.
#
#   DATA        a folder with the publishers' files. Without it they are downloaded
#   OUT         where the runs go (runs/grid)
#   TRANSLATOR  an OpenAI model that translates and judges (gpt-4o-mini), paid for with
#               OPENAI_API_KEY; or "local" for each model to be its own
#   MODELS      the reasoners, separated by spaces. The default is the paper's open ones; Llama and
#               Mistral need HF_TOKEN. Its hosted ones are openai:gpt-4o-mini, openai:gpt-5-nano
#               and gemini:gemini-2.5-flash-lite (with GEMINI_API_KEY)
#
# Arguments go to every `logictrack eval`, such as --limit 20 or --tensor-parallel-size 2.
set -euo pipefail

: "${OUT:=runs/grid}"
: "${TRANSLATOR:=gpt-4o-mini}"
: "${MODELS:=Qwen/Qwen2.5-7B-Instruct Qwen/Qwen2.5-14B-Instruct meta-llama/Llama-3.1-8B-Instruct
mistralai/Mistral-7B-Instruct-v0.3}"
PATH="$(dirname "$0")/../.venv/bin:$PATH"

OPENAI=https://api.openai.com/v1
GEMINI=https://generativelanguage.googleapis.com/v1beta/openai
ABLATIONS=paper+fidelity,paper+solver,paper+beam,paper+mcts,ledger+beam,ledger+mcts

common=(--token-budget 10240 --time-budget 1800)
[[ -z ${DATA-} ]] || common+=(--data "$DATA")
if [[ $TRANSLATOR != local ]]; then
  export LOGICTRACK_TRANSLATOR_API_KEY=${OPENAI_API_KEY:?set it, or set TRANSLATOR=local}
  common+=(--translator-url "$OPENAI" --translator-model "$TRANSLATOR")
fi

# A hosted reasoner still needs a server to audit it, and the server a model, however small.
hosted() {
  [[ $TRANSLATOR != local ]] || { echo "a hosted model needs a TRANSLATOR" >&2; exit 2; }
  export LOGICTRACK_REASONER_API_KEY=$2
  reasoner=(--model HuggingFaceTB/SmolLM2-135M-Instruct --reasoner-url "$1")
  reasoner+=(--reasoner-model "${model#*:}")
}

folders=()
status=0
for model in $MODELS; do
  case $model in
    openai:*) hosted "$OPENAI" "$OPENAI_API_KEY" ;;
    gemini:*) hosted "$GEMINI" "${GEMINI_API_KEY:?set it for $model}" ;;
    *) reasoner=(--model "$model" --max-model-len 16384) ;;
  esac
  # The one temperature that this model accepts.
  [[ $model != openai:gpt-5* ]] || reasoner+=(--temperature 1)
  folders+=("$OUT/${model##*[/:]}")
  flags=("${common[@]}" "${reasoner[@]}" --out "${folders[-1]}" "$@")
  logictrack eval paper "${flags[@]}" || status=$?
  logictrack eval sara --arms "$ABLATIONS" "${flags[@]}" || status=$?
  ((status <= 1)) || exit "$status" # With 1, only some requests failed.
done
logictrack eval --report "${folders[@]}" --out "$OUT"
exit "$status"
