PYTHON ?= python3
BIN := .venv/bin
DEVICE ?= $(shell nvidia-smi -L >/dev/null 2>&1 && echo gpu || echo cpu)
TORCH_CPU := torch==2.13.0+cpu
VLLM_036 := .venv/vllm-0.36
# One thread for each process. Left alone, every vLLM would bind itself to the same cores.
PYTEST := OMP_NUM_THREADS=1 VLLM_CPU_OMP_THREADS_BIND=nobind $(BIN)/pytest
WORKERS ?= 2
# The tests start many processes, and each would compile our source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-0.36 lint install resolve-gpu
.DEFAULT_GOAL := demo

demo: install
	$(BIN)/logictrack ask --temperature 0 --time-budget 3000 - < examples/problem.txt

test: install
	$(PYTEST) -p tests.groups -n $(WORKERS) --dist loadgroup --no-loadscope-reorder $(ARGS)

# The vLLM that a GPU gets, on a CPU: see tests/vllm036/sitecustomize.py. ARGS may name any tests.
test-0.36: install $(VLLM_036)/installed
	PYTHONPATH=$(CURDIR)/$(VLLM_036):$(CURDIR)/tests/vllm036 \
		$(PYTEST) $(or $(ARGS),tests/vllm036 tests/runtime tests/kernels/test_processors.py)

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

# Only the packages that differ from the CPU's. Its torch stays, so vLLM must not ask for another.
$(VLLM_036)/installed: | $(BIN)/pip
	rm -rf $(@D)
	$(BIN)/pip install --quiet --no-deps --target $(@D) \
		vllm==0.36.0 xgrammar==0.2.9 compressed-tensors==0.20.1 'meteorjson==3.*' \
		'transformers==5.27.*' 'kernels==0.19.*' tomlkit
	sed -i '/^Requires-Dist: torch/d' $(@D)/vllm-*.dist-info/METADATA
	touch $@
