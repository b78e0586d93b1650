import sys

from logictrack_vllm.cli.main import main

# vLLM's worker processes import the main module again.
if __name__ == "__main__":
    sys.exit(main())
