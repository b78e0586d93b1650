"""Prompts are TOML files beside the code that uses them: instructions, then worked examples."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from logictrack_vllm.reading.model import Message


@dataclass(frozen=True)
class Example:
    """One with a `cue`, a regular expression, is worth its tokens only for a text that has it."""

    task: str
    reply: str
    cue: str | None = None


@dataclass(frozen=True)
class Prompt:
    instructions: str
    examples: tuple[Example, ...]

    @classmethod
    def beside(cls, module_file: str) -> "Prompt":
        file = tomllib.loads(Path(module_file).with_suffix(".toml").read_text(encoding="utf-8"))
        return cls(file["instructions"], tuple(Example(**each) for each in file["examples"]))

    def cued(self, text: str) -> list[Example]:
        return [each for each in self.examples if each.cue and re.search(each.cue, text, re.I)]

    def messages(
        self, task: str, *, system: str = "", examples: Sequence[Example] = ()
    ) -> list[Message]:
        """What is given follows what is fixed, which requests then share in the prefix cache."""
        instructions = f"{self.instructions.strip()}\n\n{system}".strip()
        messages = [Message(role="system", content=instructions)]
        for example in (*(each for each in self.examples if not each.cue), *examples):
            messages.append(Message(role="user", content=example.task.strip()))
            messages.append(Message(role="assistant", content=example.reply.strip()))
        return [*messages, Message(role="user", content=task)]
