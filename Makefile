PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
LOWEST ?= .venv-lowest

.PHONY: demo app test test-lowest lint bench reproduce

demo: $(VENV)/.base
	$(BIN)/fairveil demo

app: $(VENV)/.app
	@$(BIN)/fairveil app

test: $(VENV)/.test
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

# Reading, writing, the page's guards, every method once, and releases whose bytes are recorded.
QUICK = tests/test_versions.py tests/promised/test_seeded.py tests/promised/test_promises.py \
	tests/table/test_reading_files.py tests/table/test_reading_formats.py \
	tests/table/test_reading_types.py tests/table/test_writing.py tests/page/test_guard.py \
	-k 'not under_a_cap' \
	$(foreach name,synthetic mitiband gansan laftr,'tests/test_testing.py::test_every_method_keeps_the_contract[$(name)]')

# For other tests: make test-lowest QUICK=tests/jobs
test-lowest: $(LOWEST)/.installed
	OMP_NUM_THREADS=1 NUMBA_CACHE_DIR=$(LOWEST)/numba $(LOWEST)/bin/pytest -p no:cacheprovider $(QUICK)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For a trial run on few rows: make reproduce REPRODUCE=--quick
reproduce: $(VENV)/.all
	$(BIN)/python -m reproduction $(REPRODUCE)

PEERS = $(patsubst benchmarks/peers/%.txt,.venv-peers/%/.installed,$(wildcard benchmarks/peers/*.txt))

# For some rows only: make bench BENCH="--only mondrian verify"
bench: $(VENV)/.test $(PEERS)
	$(BIN)/python benchmarks/side_by_side.py $(BENCH)
	$(if $(BENCH),,$(BIN)/python benchmarks/waiting.py)
	$(if $(BENCH),,$(BIN)/python benchmarks/surveys.py)
	$(if $(BENCH),,$(BIN)/python benchmarks/refining.py)
	$(if $(BENCH),,$(BIN)/python benchmarks/page.py)

# A peer that fails to install does not stop the others. Its row says so.
.venv-peers/%/.installed: benchmarks/peers/%.txt
	-$(PYTHON) -m venv --clear $(@D) && $(@D)/bin/pip install --quiet --requirement $< && touch $@

$(LOWEST)/.installed: pyproject.toml constraints-lowest.txt
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet --no-compile --constraint constraints-lowest.txt --editable '.[all]' hypothesis openpyxl pytest
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.all $(VENV)/.app $(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@
