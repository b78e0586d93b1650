"""A mock of a LogicTrack server that streams. test_on_vllm.py has the real one."""

import json
import time
from contextlib import contextmanager, suppress

from tests.servers import QuietHandler, serving

STEP_SECONDS = 0.02
_ABOUT = {"model": "tiny", "dtype": "float32", "device": "cpu", "versions": {"vllm": "0"}}
_DETAILS = {"discarded_tokens": 3, "translation_tokens": 5, "judge_tokens": 2}


def reply(pieces, trace=None, finish_reason="stop", details=None):
    trace = {"status": "not_audited", "answer_status": "not_audited"} | (trace or {})
    return [
        *({"choices": [{"delta": {"content": piece}}]} for piece in ["", *pieces]),
        {"choices": [{"delta": {}, "finish_reason": finish_reason}], "logictrack": trace},
        {"choices": [], "usage": {"completion_tokens": 10, "completion_tokens_details": details}},
    ]


def usual(body):
    """Unchecked arms say False. An audited one proves True, with its second step."""
    if not body["logictrack"]:
        return reply(["So it is ", r"\boxed{False}."])
    if body["logictrack"]["method"] == "none":
        return reply(["Answer: False"], {"answer": "False"})
    steps = [{"text": "So.", "status": status} for status in ("conditional", "verified")]
    rejected = [{"position": 1, "text": "No.", "status": "leap", "recomputed_tokens": 7}]
    trace = {"status": "verified", "answer": "True", "steps": steps, "rejected": rejected}
    chunks = reply(["S1\n", "S2\n", "Answer: True"], trace, details=_DETAILS)
    return [*chunks[:2], STEP_SECONDS, chunks[2], STEP_SECONDS, *chunks[3:]]


@contextmanager
def mock_server(answer=usual, counters=True, reading="literal", rules=()):
    """Yields its URL and the bodies received.

    `answer` gives a status, or a list of chunks and of seconds to wait between them.
    """
    received = []

    class Handler(QuietHandler):
        def do_GET(self):
            seen = len(received)
            ours = f"logictrack_solver_queue_seconds_count {2 * seen}\n"
            ours += f"logictrack_solver_queue_seconds_sum {seen / 100}\n"
            calls = f'vllm:time_to_first_token_seconds_count{{engine="0"}} {seen}.0\n'
            settings = {"temperature": 0.7, "premise_cache": 3, "reading": reading}
            pages = {
                "/v1/models": {"data": [{"id": "tuned", "root": "tuned@1"}]},
                "/v1/logictrack/about": _ABOUT | {"settings": settings, "rules": rules},
                "/v1/logictrack/status": {},
                "/metrics": ours + calls + calls.replace('"0"', '"1"') if counters else None,
            }
            page = pages[self.path.partition("?")[0]]
            self._send(404 if page is None else 200, page)

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            received.append(body)
            if "reasoning" in body:
                usage = {"completion_tokens": 0, "completion_tokens_details": {}}
                trace = {"status": "unverified", "answer_status": "unverified"}
                return self._send(200, trace | {"usage": usage})
            if isinstance(chunks := answer(body), int):
                return self._send(chunks, {"error": {"message": "the prompt is too long"}})
            with suppress(ConnectionError):
                self._send(200, "")
                for chunk in chunks:
                    if isinstance(chunk, dict):
                        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
                    else:
                        time.sleep(chunk)
            return None

        def _send(self, status, body):
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    with serving(Handler) as url:
        yield url, received
