"""A random model that trains in a second, and reads one byte a token."""

import shutil
from importlib.resources import files

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    LlamaConfig,
    LlamaForCausalLM,
    LlamaTokenizer,
    MistralConfig,
    MistralForCausalLM,
    PreTrainedTokenizerFast,
)

TRIMMING_TEMPLATE = (
    "{% for m in messages %}{{ m.role }}:{{ m.content | trim }}<end>;{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
END = 256
CONTROLS = list(range(740, 751))
"""The last of Mistral's `[control_N]` tokens."""


def tokenizer(*specials):
    """The special tokens get the ids after `END`."""
    letters = {letter: id for id, letter in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    bytewise = Tokenizer(models.BPE(letters, []))
    bytewise.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = decoders.ByteLevel()
    made = PreTrainedTokenizerFast(
        tokenizer_object=bytewise, eos_token="<end>", chat_template=TRIMMING_TEMPLATE
    )
    made.add_tokens(list(specials), special_tokens=True)
    return made


def model(vocabulary, *, tied=False):
    """Its last norm is large: an adapter cannot scale the logits up to make a token sure.

    The rows after `END` are twins, as those of tokens that were never trained are.
    """
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = LlamaConfig(
        vocab_size=vocabulary,
        num_hidden_layers=1,
        tie_word_embeddings=tied,
        eos_token_id=END,
        initializer_range=0.1,
        **sizes,
    )
    made = LlamaForCausalLM(config)
    torch.nn.init.constant_(made.model.norm.weight, 3)
    for layer in (made.model.embed_tokens, made.lm_head):
        layer.weight.data[END + 1 :] = layer.weight.data[-1].clone()
    return made


def mistral_at(folder):
    """Laid out as Mistral-7B-Instruct-v0.3 is, with its tokenizer in both formats.

    The template for Transformers differs from Mistral's own rendering, which vLLM will use.
    """
    folder.mkdir()
    v3 = files("mistral_common") / "data" / "mistral_instruct_tokenizer_240323.model.v3"
    for name in ("tokenizer.model", "tokenizer.model.v3"):
        shutil.copy(v3, folder / name)
    template = TRIMMING_TEMPLATE.replace("<end>", "</s>")
    LlamaTokenizer.from_pretrained(folder, chat_template=template).save_pretrained(folder)
    save_file({}, folder / "consolidated.safetensors")  # By which vLLM knows Mistral's layout.
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "max_position_embeddings": 4096}
    counts = {"num_hidden_layers": 2, "num_attention_heads": 1, "num_key_value_heads": 1}
    made = MistralForCausalLM(
        MistralConfig(
            vocab_size=32768, sliding_window=None, initializer_range=0.1, **sizes, **counts
        )
    )
    torch.nn.init.constant_(made.model.norm.weight, 3)
    for layer in (made.model.embed_tokens, made.lm_head):
        layer.weight.data[CONTROLS] = layer.weight.data[CONTROLS[0]].clone()
    made.save_pretrained(folder)
    return str(folder)
