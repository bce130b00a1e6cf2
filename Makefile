PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# A worker for each core, with one thread each: more would spin while they wait for a core.
PYTEST = OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses logical --maxprocesses 4

.PHONY: reproduce test lab bench site lint figures records weights

# A first download's progress bar would be stored with a notebook's outputs, or compared with them.
figures test: export HF_HUB_DISABLE_PROGRESS_BARS = 1

# Every notebook on the demo profile. Writes only to build/.
reproduce: $(VENV)/.ready
	$(BIN)/splicelib reproduce $(ARGS)

test: $(VENV)/.ready $(VENV)/.reference
	$(PYTEST) --dist worksteal tests --doctest-modules splicelib
	PATH="$(abspath $(BIN)):$$PATH" $(PYTEST) --dist loadfile --nbval --nbval-current-env notebooks

lab: $(VENV)/.ready
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/jupyter lab notebooks/00_overview.ipynb --notebook-dir=. $(ARGS)

bench: $(VENV)/.ready $(VENV)/.reference $(VENV)/.peers
	$(BIN)/python -m benchmarks $(ARGS)

site: $(VENV)/.site
	$(BIN)/python -m tools.site
	@echo "Open build/site/index.html"

lint: $(VENV)/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The next three change the checkout.
figures: $(VENV)/.ready
	$(BIN)/python -m tools.publish figures
	$(BIN)/python -m tools.quote

records: $(VENV)/.ready
	$(BIN)/splicelib reproduce --profile paper $(ARGS)
	$(BIN)/python -m tools.publish records

weights: $(VENV)/.ready
	$(BIN)/python -m tools.publish weights

# The exact versions are for Linux; elsewhere pip chooses.
$(VENV)/.ready: pyproject.toml constraints.txt
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 14) and 'Python 3.14 or later is needed: make PYTHON=python3.14')"
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[test]" \
		$$($(PYTHON) -c "import sys; print('-c constraints.txt' * (sys.platform == 'linux'))")
	touch $@

# Left to itself, pydensecrf2 builds with a Cython that is too old for this Python.
$(VENV)/.reference: $(VENV)/.ready
	$(BIN)/python -m pip install --quiet cython setuptools
	$(BIN)/python -m pip install --quiet --no-build-isolation pydensecrf2 && touch $@ \
		|| echo "pydensecrf2 needs a C++ compiler; the comparisons with it are skipped"

$(VENV)/.site: $(VENV)/.ready
	$(BIN)/python -m pip install --quiet --editable ".[site]"
	touch $@

$(VENV)/.peers: $(VENV)/.ready
	$(BIN)/python -m pip install --quiet --no-deps pyIFD==0.0.3 opencv-python-headless jpegio
	touch $@
