"""TRL's GRPO, paid by Z3: python examples/grpo.py MODEL [any flag of GRPOConfig]"""

import sys
from pathlib import Path

from datasets import Dataset
from transformers import HfArgumentParser
from trl import GRPOConfig, GRPOTrainer

from logictrack_vllm.rewards import LogicReward, with_prompt

model, *flags = sys.argv[1:]
(config,) = HfArgumentParser(GRPOConfig).parse_args_into_dataclasses(flags)

rows = Dataset.from_json(str(Path(__file__).with_name("problems.jsonl"))).map(with_prompt)
trainer = GRPOTrainer(model, reward_funcs=LogicReward(), args=config, train_dataset=rows)
trainer.train()
