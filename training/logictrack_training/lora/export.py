"""A reasoner's adapter and its base, merged into one ordinary model."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from peft import PeftModel
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import CONFIG_NAME

from logictrack_training.lora.backtrack import add_token
from logictrack_training.lora.saved import finished_adapter
from logictrack_vllm.engines.manifest import Manifest


def export(adapter: Path, out: Path) -> Manifest:
    """The model keeps its base's dtype. The manifest that is returned has the token's new id."""
    manifest = finished_adapter(adapter, "reasoner")
    if out.exists() and any(out.iterdir()):
        raise ValueError(f"{out} is not empty. Give a new --out")
    out.mkdir(parents=True, exist_ok=True)
    tokenizer = AutoTokenizer.from_pretrained(manifest.base_model)
    model = AutoModelForCausalLM.from_pretrained(manifest.base_model, dtype="auto")
    if (token := manifest.backtrack_token) is not None:
        token = add_token(model, tokenizer, spare=None if manifest.token_added else token)
        manifest = manifest.model_copy(update={"backtrack_token": token, "token_added": True})
    tuned = PeftModel.from_pretrained(model, adapter, torch_device="cpu")
    _save(tuned.merge_and_unload(safe_merge=True), tokenizer, out)
    manifest.write(out)
    return manifest


def _save(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, out: Path) -> None:
    """A full disk or an interrupt leaves the folder empty, so the same command can run again."""
    with TemporaryDirectory(dir=out, prefix=".draft-") as drafts:
        model.save_pretrained(drafts)
        tokenizer.save_pretrained(drafts)
        # safetensors writes for the owner alone, and a server may run as another user.
        for weights in Path(drafts).glob("*.safetensors"):
            shutil.copymode(Path(drafts, CONFIG_NAME), weights)
        for file in list(Path(drafts).iterdir()):
            file.replace(out / file.name)
