PYTHON ?= python3
BIN := .venv/bin
DEVICE ?= $(shell nvidia-smi -L >/dev/null 2>&1 && echo gpu || echo cpu)
TORCH_CPU := torch==2.13.0+cpu

.PHONY: demo test lint install resolve-gpu
.DEFAULT_GOAL := demo

demo: install
	$(BIN)/logictrack ask --temperature 0 --time-budget 3000 - < examples/problem.txt

test: install
	$(BIN)/pytest $(ARGS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# From package metadata alone, so a machine with no GPU can tell that the GPU install would work.
resolve-gpu: install
	$(BIN)/uv pip compile --quiet pyproject.toml --extra gpu --extra dev >/dev/null

install: .venv/installed-$(DEVICE)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed-gpu: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[gpu,dev]'
	touch $@

# PyPI has no CPU build of torch, so it comes from PyTorch unless pip is set up to find one. The
# three packages that go again are CUDA builds which crash beside it; text models never use them.
.venv/installed-cpu: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet '$(TORCH_CPU)' 2>/dev/null || \
		$(BIN)/pip install --quiet '$(TORCH_CPU)' --index-url https://download.pytorch.org/whl/cpu
	$(BIN)/pip install --quiet --editable '.[cpu,dev]'
	$(BIN)/pip uninstall --quiet --yes torchvision torchaudio torchcodec
	touch $@
