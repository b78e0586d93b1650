"""Parts of a reply, in OpenAI's shapes."""

import json
from http import HTTPStatus
from typing import Any

from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.service import Usage

Json = dict[str, Any]


def usage_body(usage: Usage) -> Json:
    """`completion_tokens` is what `max_tokens` bounds. The details are on top of it."""
    return {
        "prompt_tokens": usage.prompt,
        "completion_tokens": usage.kept,
        "total_tokens": usage.prompt + usage.kept,
        "completion_tokens_details": {
            "discarded_tokens": usage.discarded,
            "translation_tokens": usage.translation,
            "judge_tokens": usage.judge,
        },
    }


def sse(body: Json) -> str:
    return f"data: {json.dumps(body)}\n\n"


def error_body(error: EngineError) -> Json:
    kind = HTTPStatus(error.status).phrase.replace(" ", "").removesuffix("Error") + "Error"
    return {"error": {"message": str(error), "type": kind, "param": None, "code": error.status}}
