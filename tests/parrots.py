"""Real adapters for the test model, each of which says one word, so a reply shows who wrote it."""

import json
from functools import cache

import torch
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from logictrack_vllm.audit.methods import ledger_format
from tests.adapters.folders import adapter_at
from tests.servers import MODEL

HEAD = "base_model.model.lm_head"
RANK = 4


@cache
def _model():
    """The tokenizer, the vocabulary's size, and a direction that every last hidden state has."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    text = "S1. From P1, P2: Mara is a worker.\nS2. Open: pear plum\nAnswer: True"
    with torch.no_grad():
        states = model.model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0, 1:]
    mean = states.mean(0)
    return tokenizer, model.config.vocab_size, mean / mean.dot(mean)


def token(text):
    (only,) = _model()[0].encode(text)
    return only


def matrices(*likes):
    """Of the tokens that a grammar allows, the adapter picks the one that comes first here."""
    _, vocabulary, direction = _model()
    a, b = torch.zeros(RANK, len(direction)), torch.zeros(vocabulary, RANK)
    a[0] = direction
    for strength, text in enumerate(reversed(likes), 1):
        b[token(text), 0] = 100 * strength
    return {f"{HEAD}.lora_A.weight": a, f"{HEAD}.lora_B.weight": b}


def parrot_at(path, word, *, weights=None, config=None, **manifest):
    """A reasoner whose every step is the word. With a `role`, the manifest is as given."""
    fields = (
        manifest if "role" in manifest else {"role": "reasoner", "steps": ledger_format.VERSION}
    )
    adapter_at(path, **(fields | manifest))
    peft = {"peft_type": "LORA", "r": RANK, "lora_alpha": RANK, "target_modules": ["lm_head"]}
    peft |= {"base_model_name_or_path": MODEL} | (config or {})
    (path / "adapter_config.json").write_text(json.dumps(peft))
    weights = weights or matrices("\n", f" {word}", ":", ".", "S", "1")
    save_file(weights, path / "adapter_model.safetensors")
    return path
