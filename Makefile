PYTHON_VERSION := $(shell cat .python-version)
BIN := .venv/bin
UV := .tools/bin/uv
INSTALL := $(UV) pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt
# Each core has a test process, so the thread pools of OpenMP and OpenBLAS would only spin against each other.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

# LightGBM needs OpenMP. On a Linux with none installed, it uses the copy that scikit-learn ships.
export LD_LIBRARY_PATH := $(CURDIR)/.venv/openmp$(LD_LIBRARY_PATH:%=:%)

.PHONY: install demo test test-quick lint docs constraints FORCE

install: .venv/installed

demo: .venv/installed
	$(BIN)/wearline demo

test: .venv/installed-dev
	$(PYTEST) --durations=10 --cov

test-quick: .venv/installed-dev
	$(PYTEST) -m "not slow and not integration"

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/installed-dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/docs
	@echo "Open build/docs/docs/index.html"

constraints: $(UV)
	$(UV) pip compile --quiet --upgrade --universal --python-version $(PYTHON_VERSION) --no-header --no-annotate \
		--extra dev --no-emit-package wearline --output-file constraints.txt pyproject.toml

# Any python3 can install uv. It starts in /, because pyenv would obey .python-version here, and may lack that version.
$(UV): constraints.txt
	cd / && python3 -m venv --clear "$(CURDIR)/.tools"
	.tools/bin/python -m pip install --quiet -c constraints.txt uv
	@touch $@

# Replace a .venv that is missing or has another version. uv downloads the interpreter only if none is installed.
.venv/pyvenv.cfg: FORCE | $(UV)
	@$(BIN)/python --version 2>/dev/null | grep -qF "Python $(PYTHON_VERSION)." || \
		$(UV) venv --quiet --clear --seed --python $(PYTHON_VERSION) .venv

.venv/installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(INSTALL) --editable .
	@$(BIN)/python -c 'import lightgbm' 2>/dev/null || { mkdir -p .venv/openmp && \
		ln -sf $(CURDIR)/.venv/lib/*/site-packages/scikit_learn.libs/libgomp* .venv/openmp/libgomp.so.1; }
	@touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev]'
	@touch $@
