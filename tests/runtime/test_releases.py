import pytest
from vllm.config.lora import LoRAConfig

from logictrack_vllm.runtime.releases import IS_0_32, check_layers

BODY, HEAD = "base_model.model.model.layers.0.mlp.up_proj", "base_model.model.lm_head"


def test_an_adapter_is_refused_only_where_vllm_would_ignore_its_head():
    check_layers([BODY], LoRAConfig())
    if IS_0_32:
        check_layers([BODY, HEAD], LoRAConfig())
        return
    check_layers([BODY, HEAD], LoRAConfig(enable_embedding_modules=True))
    with pytest.raises(ValueError, match="--enable-lora-embedding-modules"):
        check_layers([BODY, HEAD], LoRAConfig())
