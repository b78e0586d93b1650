"""Another model's reasoning, audited from Python: python examples/audit.py [URL]"""

import sys

from logictrack_vllm.api import audit_chains

chain = {
    "context": "Every pilot is a worker. Mara is a pilot. Is Mara a worker?",
    "reasoning": "Mara is a cook. Since Mara is a pilot, she is a worker. The answer is yes.",
}
(audit,) = audit_chains([chain], url=sys.argv[1] if sys.argv[1:] else "http://127.0.0.1:8000")
for claim in audit.claims:
    print(f"{claim.status:<14} {claim.text}")
print("Status:", audit.status)
