"""The tokenizers and templates of the paper's models, on random weights that load in a moment."""

import shutil
from importlib.resources import files

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

SMOLLM3 = "HuggingFaceTB/SmolLM3-3B"
MISTRAL_FLAGS = ["--tokenizer-mode", "mistral"]
"""vLLM chooses it by itself beside Mistral's own weight files."""


def mistral_at(folder):
    """With the tokenizer of Mistral-7B-Instruct-v0.3, which mistral_common ships."""
    _save(folder, "mistral", vocab_size=32768, eos_token_id=2, sliding_window=None)
    v3 = files("mistral_common") / "data" / "mistral_instruct_tokenizer_240323.model.v3"
    shutil.copy(v3, folder / "tokenizer.model.v3")
    return str(folder)


def smollm3_at(folder):
    tokenizer = AutoTokenizer.from_pretrained(SMOLLM3)
    _save(folder, "llama", vocab_size=len(tokenizer), eos_token_id=tokenizer.eos_token_id)
    tokenizer.save_pretrained(folder)
    return str(folder)


def _save(folder, kind, **config):
    sizes = {"hidden_size": 64, "intermediate_size": 64, "max_position_embeddings": 4096}
    counts = {"num_hidden_layers": 1, "num_attention_heads": 1, "num_key_value_heads": 1}
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(
        AutoConfig.for_model(kind, **sizes, **counts, **config)
    )
    model.save_pretrained(folder)
