"""`train export`: a reasoner's adapter and its base, merged into one ordinary model."""

import argparse
import shlex
from pathlib import Path

from peft import PeftModel
from peft.utils import SAFETENSORS_WEIGHTS_NAME
from transformers.utils import CONFIG_NAME

from logictrack_training.backtrack import add_token
from logictrack_training.examples import PRIVATE, filling
from logictrack_training.hardware import load_model
from logictrack_training.run import finished_adapter
from logictrack_training.sources import is_private
from logictrack_training.tokens import load_tokenizer
from logictrack_vllm.adapters.folder import TRANSLATOR
from logictrack_vllm.adapters.manifest import Manifest, model_id


def run(args: argparse.Namespace) -> int:
    manifest = export(args.adapter, args.out, args.translator_adapter)
    if manifest.backtrack_token is not None:
        print(f"<backtrack> is token {manifest.backtrack_token}")
    flags = ["--translator-adapter", args.out / TRANSLATOR] if args.translator_adapter else []
    print(f"To use it: logictrack serve {shlex.join(map(str, [args.out, *flags]))}")
    return 0


def export(adapter: Path, out: Path, translator: Path | None = None) -> Manifest:
    """The model keeps its base's dtype. The manifest that is returned has the token's new id.

    A `translator` that was trained on the same base gets a twin for the merged model, in `out`.
    """
    manifest = finished_adapter(adapter)
    translating = translator and finished_adapter(translator, TRANSLATOR)
    if translating and translating.base_model != manifest.base_model:
        raise ValueError(
            f"{translator} was trained on {translating.base_model}, "
            f"and {adapter} on {manifest.base_model}"
        )
    if out.exists() and any(out.iterdir()):
        raise ValueError(f"{out} is not empty. Give a new --out")
    tokenizer = load_tokenizer(manifest.base_model)
    model = load_model(manifest.base_model, "auto")
    if (token := manifest.backtrack_token) is not None:
        token = add_token(model, tokenizer, spare=None if manifest.token_added else token)
        manifest = manifest.model_copy(update={"backtrack_token": token, "token_added": True})
    tuned = PeftModel.from_pretrained(model, adapter, torch_device="cpu")
    with filling(out) as drafts:
        if translator and translating:
            _save_translator(tuned, translator, drafts)
            translating.model_copy(update={"base_model": model_id(str(out))}).write(
                drafts / TRANSLATOR
            )
        tuned.merge_and_unload(safe_merge=True, adapter_names=["default"]).save_pretrained(drafts)
        tokenizer.save_pretrained(drafts)
        # safetensors writes for the owner alone, and a server may run as another user.
        learnt = (each / SAFETENSORS_WEIGHTS_NAME for each in (adapter, translator) if each)
        mode = PRIVATE if any(map(is_private, learnt)) else (drafts / CONFIG_NAME).stat().st_mode
        for weights in drafts.rglob("*.safetensors"):
            weights.chmod(mode)
    manifest.write(out)
    return manifest


def _save_translator(tuned: PeftModel, translator: Path, folder: Path) -> None:
    """It takes the reasoner's change out again and adds its own, so its rank is their sum."""
    tuned.load_adapter(translator, "original", torch_device="cpu")
    tuned.add_weighted_adapter(["original", "default"], [1, -1], TRANSLATOR, "cat")
    tuned.save_pretrained(str(folder), selected_adapters=[TRANSLATOR], save_embedding_layers=False)
    (folder / "README.md").unlink()  # PEFT's model card would describe the wrong model.
