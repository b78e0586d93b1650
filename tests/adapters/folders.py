"""A translator's folder as the first release wrote it, with weights that fit no model."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

V1 = Path(__file__).parent / "translator-v1"


def adapter_at(path, *, rank=16, weight=1.0, **fields):
    path.mkdir(exist_ok=True)
    manifest = json.loads((V1 / "logictrack.json").read_text())
    (path / "logictrack.json").write_text(json.dumps(manifest | fields))
    config = json.loads((V1 / "adapter_config.json").read_text()) | {"r": rank}
    (path / "adapter_config.json").write_text(json.dumps(config))
    weights = {"q_proj.lora_A.weight": np.full((rank, 3), weight, np.float32)}
    save_file(weights, path / "adapter_model.safetensors")
    return path
