#!/bin/sh
# An audited answer from reviewed formulas: examples/curl.sh [URL]
curl --silent --show-error --fail-with-body "${1:-http://127.0.0.1:8000}/v1/chat/completions" \
  --header "Authorization: Bearer ${LOGICTRACK_API_KEY:-none}" \
  --header "Content-Type: application/json" \
  --data '{
    "messages": [{"role": "user", "content": "Is Mara a worker?"}],
    "logictrack": {
      "premises": [
        {"text": "Every pilot is a worker.", "formula": "forall x. pilot(x) -> worker(x)"},
        {"text": "Mara is a pilot.", "formula": "pilot(mara)"}
      ],
      "claim": {"text": "Mara is a worker.", "formula": "worker(mara)"}
    }
  }'
