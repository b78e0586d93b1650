"""The page's routes on loopback, before the real search and Z3, with a scripted model."""

import socket
import threading
from contextlib import closing, contextmanager
from dataclasses import asdict
from functools import partial
from uuid import uuid4

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, StreamingResponse
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest

from logictrack_vllm.policies.review import Change, view
from logictrack_vllm.policies.rule_set import policies_in, rule_files, rule_sets_in
from logictrack_vllm.search.roles import Replies
from logictrack_vllm.server import status
from logictrack_vllm.server.chat import ChatCall
from logictrack_vllm.server.disclosure import Disclosure, Withholding
from logictrack_vllm.server.options import Options
from logictrack_vllm.service import Job, Service
from logictrack_vllm.settings import Settings
from tests.scripted import Scripted, calibrated, roles
from tests.server.shown import unchanged
from tests.servers import wait_until

PREFIX = "/behind/a/proxy"


class Site:
    """A test sets `reasoner`, and whatever else of `reset` it needs. `reply` replaces the audit.

    With a `reader`, everyday wording is read by a calibrated model. With none, it is a puzzle.
    """

    def __init__(self, puzzles, everyday):
        self._puzzles, self._everyday = puzzles, everyday
        self.url = None
        self.reset()

    def reset(self):
        self.reasoner = Scripted()
        self.reader = self.key = self.rules = self.reply = None
        self.withholds = False
        self.models = ["scripted"]
        self.received = []

    def app(self):
        inner = FastAPI()
        inner.include_router(status.page)
        inner.get("/v1/logictrack/about")(self._about)
        inner.get("/v1/models")(self._models)
        inner.post("/v1/chat/completions")(self._chat)
        inner.get("/v1/logictrack/rules/{name}")(self._loaded)
        inner.post("/v1/logictrack/rules")(self._review)
        outer = FastAPI()
        outer.mount(PREFIX, inner)
        return outer

    def _refusal(self, http):
        if self.key and http.headers.get("authorization") != f"Bearer {self.key}":
            return JSONResponse({"error": "Unauthorized"}, 401)
        return None

    def _policies(self):
        return policies_in(rule_files(self.rules))

    async def _about(self, http: Request):
        rules = [policy.rules for policy in self._policies().values()]
        settings = {"withhold_unverified": self.withholds}
        return self._refusal(http) or {
            "model": self.models[0],
            "rules": rules,
            "settings": settings,
        }

    async def _models(self, http: Request):
        sets = [{"id": f"rules/{name}", "rules": name} for name in self._policies()]
        return self._refusal(http) or {"data": [{"id": name} for name in self.models] + sets}

    async def _loaded(self, name: str, http: Request):
        rule_set = rule_sets_in(rule_files(self.rules))[name]
        return self._refusal(http) or asdict(await view(self._everyday.pool, rule_set))

    async def _review(self, http: Request):
        body = await http.json()
        self.received.append(body)
        if reply := self._refusal(http) or self.reply:
            return reply
        try:
            rule_set = await Change.model_validate(body).made(Replies(self.reader))
        except ValueError as error:
            return _bad_request(error)
        return asdict(await view(self._everyday.pool, rule_set))

    async def _chat(self, http: Request):
        body = await http.json()
        self.received.append(body)
        if reply := self._refusal(http) or self.reply:
            return reply
        try:
            options = Options.read(body["logictrack"])
            problem = options.problem(body["messages"], self._policies(), required=True)
        except ValueError as error:
            return _bad_request(error)
        service = self._everyday if self.reader else self._puzzles
        job = Job(problem, service.settings, cache_salt=uuid4().hex)  # Tests share no reading.
        run = await service.prepare(job, roles(self.reasoner, self.reader))
        call = ChatCall(ChatCompletionRequest(messages=[]), body["messages"])
        call.model = body.get("model", self.models[0])
        shown = Withholding if self.withholds else partial(Disclosure, reasoning=True)
        chunks = call.stream(shown(run, unchanged), progress=options.events)
        return StreamingResponse(chunks, media_type="text/event-stream")


def _bad_request(error):
    return JSONResponse({"error": {"message": str(error)}}, 400)


@contextmanager
def running_site(folder):
    with (
        closing(Service(Settings(reading="literal"))) as puzzles,
        closing(Service(Settings(**calibrated(folder)))) as everyday,
        socket.create_server(("127.0.0.1", 0)) as port,
    ):
        site = Site(puzzles, everyday)
        site.url = f"http://127.0.0.1:{port.getsockname()[1]}{PREFIX}/logictrack/"
        config = uvicorn.Config(site.app(), log_config=None, timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([port],), daemon=True)
        thread.start()
        try:
            wait_until(lambda: server.started, 30)
            yield site
        finally:
            server.should_exit = True
            thread.join()
