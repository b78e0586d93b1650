"""The longest time for which one request keeps a server's event loop from its other clients.

Starts a server, sends it the costliest request that we know of within each limit, and prints the
longest block in CPU time: of the loop's own thread, and of the whole process while the loop stood
still, which also counts a thread that holds the GIL. Exits with 1 if the first is over the target.
"""

import argparse
import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import httpx
import tomli_w
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

from logictrack_vllm.chains import request as chains
from logictrack_vllm.policies.document import MAX_DOCUMENT_CHARACTERS
from logictrack_vllm.reading.messages import MAX_CHARACTERS, MAX_PREMISES
from logictrack_vllm.server.limits import Limit
from logictrack_vllm.server.options import MAX_ARGUMENTS
from logictrack_vllm.settings import MAX_BIASES, MAX_CHOICES

Json = dict[str, Any]

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL = "tiny"
FLAGS = [
    *("--served-model-name", MODEL, "--gpu-memory-utilization", "0.1"),
    *("--max-model-len", "32768", "--kv-cache-memory-bytes", "256M", "--enforce-eager"),
    *("--enable-auto-tool-choice", "--tool-call-parser", "hermes"),
]
CHAT, RESPONSES, MESSAGES = "/v1/chat/completions", "/v1/responses", "/v1/messages"
COMPLETIONS, AUDIT, RULES = "/v1/completions", "/v1/logictrack/audit", "/v1/logictrack/rules"
_TICK_SECONDS = 0.005


class Stopwatch:
    """A middleware in the server. `GET /stall` gives the longest blocks since it was last asked."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._watching: asyncio.Task[None] | None = None
        self._longest = 0.0, 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != "/stall":
            return await self._app(scope, receive, send)
        self._watching = self._watching or asyncio.create_task(self._watch())
        await asyncio.sleep(2 * _TICK_SECONDS)
        longest, self._longest = self._longest, (0.0, 0.0)
        return await JSONResponse(longest)(scope, receive, send)

    async def _watch(self) -> None:
        while True:
            own, whole = time.thread_time(), time.process_time()
            await asyncio.sleep(_TICK_SECONDS)
            self._longest = (
                max(self._longest[0], time.thread_time() - own),
                max(self._longest[1], time.process_time() - whole),
            )


def say(content: object, role: str = "user") -> Json:
    return {"role": role, "content": content}


def malformed() -> Iterator[tuple[str, str, Json]]:
    messages, parts, values = Limit.MESSAGES.usual, Limit.PARTS.usual, Limit.VALUES.usual - 100
    fields = {f"x{n}": 0 for n in range(Limit.OBJECT_FIELDS.usual - 10)}
    yield "200,000 zeros as messages", CHAT, {"messages": [0] * 200_000}
    yield "32 MiB of empty lists", CHAT, {"extra": [[]] * 10_000_000}
    yield "32 MiB of escapes", CHAT, {"extra": '\\"' * 8_000_000}
    yield "long numerals", CHAT, {"extra": [10**4000] * 2_000}
    yield "empty lists", CHAT, {"extra": [[]] * (values // 2)}
    yield "unknown fields", CHAT, fields
    for route in CHAT, MESSAGES, "/tokenize", "/invocations":
        yield "empty messages", route, {"messages": [{}] * messages}
        yield "empty parts", route, {"messages": [say([{}] * parts)]}
    yield "empty items", RESPONSES, {"input": [{}] * messages}
    yield "empty parts", RESPONSES, {"input": [say([{}] * parts, "assistant")]}
    yield "unknown fields", RESPONSES, {"input": [say("Hi") | fields, fields]}
    yield "deeper unknown fields", RESPONSES, {"input": [say("Hi") | {"action": fields}] * 8}
    yield "wrong stop strings", "/invocations", {"stop": [0] * 5_000}
    yield "wrong token ids", "/invocations", {"allowed_token_ids": ["a"] * values}
    yield "zeros as premises", CHAT, {"logictrack": {"premises": [0] * values}}
    yield "zeros as premises", AUDIT, {"premises": [0] * values, "reasoning": "So."}
    yield "zeros as decisions", RULES, {"approve": [0] * values}


def large() -> Iterator[tuple[str, str, Json]]:
    messages, parts, tools = Limit.MESSAGES.usual, Limit.PARTS.usual, Limit.TOOLS.usual
    completions, stops, format = Limit.COMPLETIONS.usual, Limit.STOPS.usual, Limit.FORMAT.usual
    values, text = Limit.VALUES.usual - 100, "word " * (Limit.TEXT.usual // 5 - 1)
    image = {"url": "data:image/png;base64," + "A" * 30_000_000}
    for route in CHAT, MESSAGES, "/tokenize":
        yield "messages", route, {"messages": [say("Hi")] * messages}
        yield "parts", route, {"messages": [say([{"type": "text", "text": "Hi"}] * parts)]}
        yield "text", route, {"messages": [say(text)]}
    yield "items", RESPONSES, {"input": [say("Hi") | dict.fromkeys("abcdef")] * messages}
    yield "parts", RESPONSES, {"input": [say([{"type": "input_text", "text": "Hi"}] * parts)]}
    yield "text", RESPONSES, {"input": text}
    yield "text", COMPLETIONS, {"prompt": text}
    yield "token ids", COMPLETIONS, {"prompt": [5] * values}
    yield "token ids", "/detokenize", {"tokens": [5] * values}
    yield "logit_bias", CHAT, {"logit_bias": dict.fromkeys(range(values), 1)}
    yield "stop strings", CHAT, {"stop": ["ab" * (stops // 8 - 4)] * 4}
    yield "bad words", CHAT, {"bad_words": ["ab " * (stops // 400)] * 128}
    schema = {"type": "object", "properties": {f"p{n}": {"type": "string"} for n in range(60)}}
    functions = [{"name": f"f{n}", "parameters": schema} for n in range(tools)]
    offered = {"tools": [{"type": "function", "function": each} for each in functions]}
    yield "tools", CHAT, offered
    yield "an image", CHAT, {"messages": [say([{"type": "image_url", "image_url": image}])]}
    yield (
        "tools",
        RESPONSES,
        {"input": "Hi", "tools": [{"type": "function"} | f for f in functions]},
    )
    yield "prompts", COMPLETIONS, {"prompt": ["Hi"] * completions}
    yield "n", COMPLETIONS, {"prompt": "Hi", "n": completions}
    yield "conversations", f"{CHAT}/batch", {"messages": [[say("Hi")]] * completions}
    # The engine compiles these, and may be busy with them for long after.
    wide = {"properties": {f"p{n}": {"type": "string"} for n in range(format // 32)}}
    yield "JSON schema", CHAT, {"structured_outputs": {"json": wide | {"type": "object"}}}
    yield "regex", CHAT, {"structured_outputs": {"regex": "(a|b)*" * (format // 7)}}
    yield "tools, one required", CHAT, offered | {"tool_choice": "required"}


def audited() -> Iterator[tuple[str, str, Json]]:
    rules = [
        {"text": f"Rule {n}.", "formula": f"forall x. p{n}(x) -> p{n + 1}(x)"}
        for n in range(MAX_PREMISES - 1)
    ]
    fact, claim = ({"text": "So.", "formula": f"p{n}(al)"} for n in (0, MAX_PREMISES - 1))
    posed = {"premises": [fact, *rules], "claim": claim}
    sentence = "Every pilot who is not a cook is a worker. "
    typed = sentence * (MAX_PREMISES - 1) + "Is Mara a worker?"
    prose = "Mara is a pilot, so 12 + 30 = 42 and she is a worker, of course. "
    yield "premises", CHAT, {"logictrack": posed}
    yield "premises, with n", CHAT, {"logictrack": posed, "n": MAX_CHOICES, "max_tokens": 8}
    easy = {"logictrack": {"premises": [fact], "claim": fact}, "n": MAX_CHOICES, "max_tokens": 8}
    yield "biases, with n", CHAT, easy | {"logit_bias": dict.fromkeys(range(MAX_BIASES), 1)}
    yield "arguments, with n", CHAT, easy | {"vllm_xargs": {"a": [1] * (MAX_ARGUMENTS // 3 - 5)}}
    yield "typed premises", CHAT, {"messages": [say(typed)], "logictrack": True}
    yield "one sentence", CHAT, {"messages": [say("a " * (MAX_CHARACTERS // 2 - 1) + "?")]}
    yield "a chain", AUDIT, posed | {"reasoning": prose * (chains.MAX_CHARACTERS // len(prose))}
    long = [
        {"text": "So.", "formula": " or ".join(f"q{n}_{k}(al, bo)" for k in range(25))}
        for n in range(MAX_PREMISES)
    ]
    yield "long formulas", CHAT, {"logictrack": {"premises": long, "claim": claim}}
    yield "rules", RULES, {"toml": tomli_w.dumps({"version": 3, "rules": rules})}
    yield "long rules", RULES, {"toml": tomli_w.dumps({"version": 3, "rules": long})}
    yield "markup", RULES, {"document": "*a [" * (MAX_DOCUMENT_CHARACTERS // 4), "name": "a.md"}


def save_tiny_model(folder: str) -> None:
    """Random weights, so that the engine never hides the loop's work by being slower."""
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    sizes: Json = {"hidden_size": 64, "intermediate_size": 64, "max_position_embeddings": 32768}
    sizes |= {"num_hidden_layers": 1, "num_attention_heads": 1, "vocab_size": len(tokenizer)}
    AutoModelForCausalLM.from_config(LlamaConfig(**sizes)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


@contextmanager
def server(model: str, flags: list[str]) -> Iterator[httpx.Client]:
    """`model` is an empty folder."""
    save_tiny_model(model)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [sys.executable, "-m", "logictrack_vllm", "serve", model, *FLAGS, *flags]
    command += ["--port", str(port), "--middleware", "stalls.Stopwatch"]
    paths = filter(None, (str(Path(__file__).parent), os.environ.get("PYTHONPATH")))
    env = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    with TemporaryFile() as log, httpx.Client(base_url=f"http://127.0.0.1:{port}") as http:
        process = subprocess.Popen(command, env=env, stdout=log, stderr=log, start_new_session=True)
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    http.get("/stall")
                    break
                time.sleep(1)
            else:
                log.seek(0)
                raise SystemExit(log.read().decode()[-4000:])
            yield http
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def usual(route: str) -> Json:
    if route == RESPONSES:
        return {"model": MODEL, "max_output_tokens": 1}
    is_ours = route.startswith("/v1/logictrack")
    return {} if is_ours else {"model": MODEL, "max_tokens": 1, "messages": [say("Hi")]}


def send(http: httpx.Client, route: str, body: Json, seconds: float) -> str:
    content = json.dumps(body, separators=(",", ":"))
    try:
        headers = {"content-type": "application/json"}
        reply = http.post(route, content=content, headers=headers, timeout=seconds)
    except httpx.TimeoutException:
        return "the client left"
    cause = reply.json().get("error", {}).get("message", "") if reply.is_error else ""
    return " ".join(f"{reply.status_code} {cause[:50]}".split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to the server.")
    parser.add_argument("--only", default="", help="send only requests whose row has this text")
    parser.add_argument("--wait", type=float, default=20, help="seconds before the client leaves")
    parser.add_argument("--target", type=float, default=0.5, help="seconds")
    args, flags = parser.parse_known_args()
    worst = 0.0
    with TemporaryDirectory() as model, server(model, flags) as http:
        # The first request to a route imports and compiles what later ones find ready.
        for route in CHAT, MESSAGES, RESPONSES:
            warming = {"input" if route == RESPONSES else "messages": [say("Hi")] * 32}
            send(http, route, usual(route) | warming, 120)
        print("| Request | Route | Status | Loop (s) | Process (s) |\n|---|---|---|---|---|")
        for group in malformed, audited, large:
            for name, route, fields in group():
                if args.only not in (row := f"{group.__name__}: {name} | {route}"):
                    continue
                http.get("/stall", timeout=None)
                status = send(http, route, usual(route) | fields, args.wait)
                own, whole = http.get("/stall", timeout=None).json()
                print(f"| {row} | {status} | {own:.2f} | {whole:.2f} |", flush=True)
                worst = max(worst, own)
    print(f"The longest block took {worst:.2f} s of CPU time.")
    sys.exit(worst > args.target)


if __name__ == "__main__":
    main()
