"""An audited answer with the `openai` client: python examples/client.py [URL]"""

import os
import sys

from openai import OpenAI

url = sys.argv[1] if sys.argv[1:] else "http://127.0.0.1:8000"
client = OpenAI(base_url=f"{url}/v1", api_key=os.environ.get("LOGICTRACK_API_KEY", "none"))

problem = "Every pilot is a worker. Every worker is insured. Mara is a pilot. Is Mara insured?"
reply = client.chat.completions.create(
    model=client.models.list().data[0].id, messages=[{"role": "user", "content": problem}]
)
print(reply.choices[0].message.content)
print("Status:", reply.logictrack["status"])
