"""Prompts are TOML files beside the code that uses them: instructions, then worked examples."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from logictrack_vllm.audit.model import Message


@dataclass(frozen=True)
class Prompt:
    instructions: str
    examples: list[dict[str, str]]

    @classmethod
    def beside(cls, module_file: str) -> "Prompt":
        path = Path(module_file).with_suffix(".toml")
        return cls(**tomllib.loads(path.read_text(encoding="utf-8")))

    def messages(self, task: str, *, system: str = "") -> list[Message]:
        """The fixed part comes first, so that requests share it in the prefix cache."""
        instructions = f"{self.instructions.strip()}\n\n{system}".strip()
        messages = [Message(role="system", content=instructions)]
        for example in self.examples:
            messages.append(Message(role="user", content=example["task"].strip()))
            messages.append(Message(role="assistant", content=example["reply"].strip()))
        return [*messages, Message(role="user", content=task)]
