"""A stand-in for a LogicTrack server, for a run's bookkeeping. test_on_vllm.py has the real one."""

import json
from contextlib import contextmanager

from tests.servers import QuietHandler, serving

USAGE = {"completion_tokens": 10, "completion_tokens_details": {"translation_tokens": 5}}


def trace(body):
    """BASE says False after one good step and one bad. An audited arm proves True, every time."""
    good = {"id": "S1", "text": "Mara is a cook.", "status": "verified", "uses": ["P1"]}
    if "reasoning" in body:
        steps, status, answer = [good, good | {"status": "unsupported"}], "unverified", "False"
    elif body["logictrack"]["method"] == "none":
        steps, status, answer = (
            [good | {"status": "not_audited", "cited": ["P2"]}],
            "not_audited",
            "False",
        )
    else:
        steps, status, answer = [good], "verified", "True"
    said = {"answer": answer, "answer_text": answer}
    return {"status": status, "answer_status": status, "steps": steps, **said}


@contextmanager
def stand_in(model="tiny", fault=lambda _: None, trace=trace, rules=(), weights="w1", **settings):
    """Yields its URL and the bodies received. `fault` may give a status, or "drop" the line."""
    received = []

    class Handler(QuietHandler):
        def do_GET(self):
            if self.path == "/v1/models":
                sets = [{"id": f"rules/{each['name']}", "rules": each} for each in rules]
                return self._send(200, {"data": [{"id": model}, *sets]})
            about = {"model": model, "dtype": "float32", "device": "cpu", "rules": rules}
            about |= {"weights": weights}
            about |= {"versions": {"vllm": "0"}, "settings": {"retries": 2, **settings}}
            return self._send(200, about)

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            received.append(body)
            if (status := fault(body)) == "drop":
                return None
            if status:
                return self._send(status, {"error": {"message": "the prompt is too long"}})
            if "reasoning" in body:
                return self._send(200, trace(body) | {"usage": USAGE | {"completion_tokens": 0}})
            choices = [{"message": {"content": "the chain"}}]
            return self._send(200, {"choices": choices, "usage": USAGE, "logictrack": trace(body)})

        def _send(self, status, body):
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with serving(Handler) as url:
        yield url, received
