import pytest
from pydantic import ValidationError

from logictrack_vllm.chains.request import ChainRequest
from logictrack_vllm.files import explain

MANY = 100_000


@pytest.mark.parametrize(
    "fields",
    [
        {"messages": [0] * MANY},
        {"premises": [0] * MANY},
        dict.fromkeys(map(str, range(MANY))),
        {"claim": dict.fromkeys(map(str, range(MANY)))},
        dict.fromkeys(map(str, range(50))),
    ],
)
def test_many_faults_get_a_short_message(fields):
    with pytest.raises(ValidationError) as refusal:
        ChainRequest.model_validate({"reasoning": "So."} | fields)
    assert refusal.value.error_count() <= 50 and len(explain(refusal.value)) < 500
