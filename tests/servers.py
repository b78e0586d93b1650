"""Real vLLM servers on loopback, and a mock of a strict OpenAI-compatible one."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distributions, version
from pathlib import Path
from urllib.error import URLError
from urllib.request import Request, urlopen

import psutil

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BLOCK_SIZE = 32
# In bfloat16 the make-up of a batch can change a sampled token, and with it a seeded reply.
# But the GPU's LoRA kernels refuse float32. Torch's version is far quicker to read than to import.
DTYPE = "float32" if version("torch").endswith("+cpu") else "auto"
SMALL = [
    *("--dtype", DTYPE, "--enforce-eager", "--max-model-len", "4096"),
    *("--block-size", str(BLOCK_SIZE), "--kv-cache-memory-bytes", "1G"),
    *("--gpu-memory-utilization", "0.1"),
]
if any(each.version.startswith("0.36.") for each in distributions(name="vllm")):
    SMALL.append("--enable-lora-embedding-modules")  # The parrots are adapters on `lm_head`.
LOGICTRACK = str(Path(sys.executable).with_name("logictrack"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def get(url):
    with urlopen(url, timeout=10) as response:
        return response.read().decode()


def metric(url, series, key="none"):
    shown = get(Request(f"{url}/metrics", headers={"authorization": f"Bearer {key}"}))
    found = re.search(rf"^{re.escape(series)} (\S+)$", shown, re.MULTILINE)
    return float(found[1]) if found else 0


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)


@contextmanager
def vllm_server(command, log, **env):
    """Yields the server's root URL once it is healthy."""
    with vllm_process(command, log, **env) as (url, _):
        yield url


@contextmanager
def vllm_process(command, log, port=None, **env):
    """A variable that is None is unset. Our own server must take its engines with it."""
    # On a GPU a server would calibrate itself in the background, and upset what the tests count.
    env = os.environ | {"VLLM_LOGGING_LEVEL": "INFO", "LOGICTRACK_AUTO_CALIBRATE": "false"} | env
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"
    with log.open("w") as out:
        process = subprocess.Popen(
            [*command, *SMALL, "--port", str(port)],
            env={name: value for name, value in env.items() if value is not None},
            stdout=out,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def healthy():
        assert process.poll() is None, log.read_text()[-4000:]
        with suppress(URLError, OSError):
            return get(f"{url}/health") == ""

    try:
        wait_until(healthy, 600)
        yield url, process
        if command[0] == LOGICTRACK and process.poll() is None:
            assert survivors_of_killing(process) == []
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def survivors_of_killing(process):
    """Sends SIGKILL to this one process, and then ends any descendant that outlives it."""
    family = psutil.Process(process.pid).children(recursive=True)
    assert family
    process.kill()
    process.wait()

    def is_alive(each):
        with suppress(psutil.NoSuchProcess):
            return each.is_running() and each.status() != psutil.STATUS_ZOMBIE

    with suppress(AssertionError):
        wait_until(lambda: not any(map(is_alive, family)), 30)
    survivors = list(filter(is_alive, family))
    for each in survivors:
        each.kill()
    return survivors


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(handler):
    """Yields the base URL of a mock on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


@contextmanager
def mock_openai(reply):
    """Like OpenAI, it refuses fields that it does not know.

    `reply` gets a request's body and returns text to stream, or a status and a raw body. Yields
    the base URL and the list of the bodies received, each with its `authorization` header.
    """
    received = []
    known = {"model", "messages", "stream", "seed", "temperature"}

    class Handler(QuietHandler):
        def do_GET(self):
            if self.path == "/v1/models":
                return self._send(200, json.dumps({"data": [{"id": "mock"}]}))
            return self._send(404, "{}")

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            received.append(body | {"authorization": self.headers["authorization"]})
            if unknown := sorted(body.keys() - known):
                message = f"Unrecognized request argument supplied: {unknown[0]}"
                return self._send(400, json.dumps({"error": {"message": message}}))
            text = reply(body)
            if not isinstance(text, str):
                return self._send(*text)
            choices = [{"delta": {"content": text[i : i + 3]}} for i in range(0, len(text), 3)]
            choices.append({"delta": {}, "finish_reason": "stop"})
            lines = (f"data: {json.dumps({'choices': [each]})}\n\n" for each in choices)
            return self._send(200, "".join(lines) + "data: [DONE]\n\n")

        def _send(self, status, text):
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("retry-after-ms", "1")
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(text.encode())

    with serving(Handler) as url:
        yield url, received
