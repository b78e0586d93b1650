"""A reasoner's adapter and its base, merged into one ordinary model."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import CONFIG_NAME

from logictrack_training.lora.backtrack import add_token
from logictrack_training.lora.saved import finished_adapter
from logictrack_vllm.adapters.folder import TRANSLATOR
from logictrack_vllm.adapters.manifest import Manifest, model_id


def export(adapter: Path, out: Path, translator: Path | None = None) -> Manifest:
    """The model keeps its base's dtype. The manifest that is returned has the token's new id.

    A `translator` that was trained on the same base gets a twin for the merged model, in `out`.
    """
    manifest = finished_adapter(adapter, "reasoner")
    translating = translator and finished_adapter(translator, TRANSLATOR)
    if translating and translating.base_model != manifest.base_model:
        raise ValueError(
            f"{translator} was trained on {translating.base_model}, "
            f"and {adapter} on {manifest.base_model}"
        )
    if out.exists() and any(out.iterdir()):
        raise ValueError(f"{out} is not empty. Give a new --out")
    out.mkdir(parents=True, exist_ok=True)
    tokenizer = AutoTokenizer.from_pretrained(manifest.base_model)
    model = AutoModelForCausalLM.from_pretrained(manifest.base_model, dtype="auto")
    if (token := manifest.backtrack_token) is not None:
        token = add_token(model, tokenizer, spare=None if manifest.token_added else token)
        manifest = manifest.model_copy(update={"backtrack_token": token, "token_added": True})
    tuned = PeftModel.from_pretrained(model, adapter, torch_device="cpu")
    with _filling(out) as drafts:
        if translator and translating:
            _save_translator(tuned, translator, drafts)
            translating.model_copy(update={"base_model": model_id(str(out))}).write(
                drafts / TRANSLATOR
            )
        tuned.merge_and_unload(safe_merge=True, adapter_names=["default"]).save_pretrained(drafts)
        tokenizer.save_pretrained(drafts)
    manifest.write(out)
    return manifest


def _save_translator(tuned: PeftModel, translator: Path, folder: Path) -> None:
    """It takes the reasoner's change out again and adds its own, so its rank is their sum."""
    tuned.load_adapter(translator, "original", torch_device="cpu")
    tuned.add_weighted_adapter(["original", "default"], [1, -1], TRANSLATOR, "cat")
    tuned.save_pretrained(str(folder), selected_adapters=[TRANSLATOR], save_embedding_layers=False)
    (folder / "README.md").unlink()  # PEFT's model card would describe the wrong model.


@contextmanager
def _filling(out: Path) -> Iterator[Path]:
    """A full disk or an interrupt leaves the folder empty, so the same command can run again."""
    with TemporaryDirectory(dir=out, prefix=".draft-") as drafts:
        yield Path(drafts)
        # safetensors writes for the owner alone, and a server may run as another user.
        for weights in Path(drafts).rglob("*.safetensors"):
            shutil.copymode(Path(drafts, CONFIG_NAME), weights)
        for file in list(Path(drafts).iterdir()):
            file.replace(out / file.name)
