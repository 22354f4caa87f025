PYTHON ?= python3
CORPUS ?= data/tuna.zip
BIN := $(CURDIR)/.venv/bin
INSTALL := "$(BIN)/pip" install --quiet --constraint constraints.txt
PYTEST := OMP_NUM_THREADS=1 "$(BIN)/pytest" --numprocesses=2 --dist=loadfile --no-loadscope-reorder
export PATH := $(BIN):$(PATH)

.PHONY: repro data quick test lint light-tests quick-tests test-full bench jspsych

repro: .venv/.base
	"$(BIN)/dvc" repro

data: .venv/.base
	"$(BIN)/python" -m pipeline stages=download

# Before each commit. It needs no extra, and leaves out the longest tests.
quick: .venv/.quick
	$(MAKE) --no-print-directory --jobs=2 lint light-tests

test: .venv/.extras
	$(MAKE) --no-print-directory --jobs=2 lint quick-tests

lint: .venv/.quick
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

# The tests of `make quick`
light-tests: .venv/.quick
	$(PYTEST) -m "not (extra or slow or full)"

# The tests of `make test`
quick-tests: .venv/.extras
	$(PYTEST) -m "not full"

test-full: .venv/.extras
	$(PYTEST) -m full

bench: .venv/.extras
	$(INSTALL) lm-eval==0.4.13 minicons==0.3.39 genlm-backend==0.3.1
	"$(BIN)/python" -m benchmarks.scoring "$(CORPUS)"
	"$(BIN)/python" -m benchmarks.beams "$(CORPUS)"
	"$(BIN)/python" -m benchmarks.limits
	"$(BIN)/python" -m benchmarks.scaling 7 "utterances.sources=[logic]"
	"$(BIN)/python" -m benchmarks.attributes
	"$(BIN)/python" -m benchmarks.serving
	"$(BIN)/python" -m benchmarks.commits 4ac0de5 HEAD

# The copy of jsPsych that we ship, without a last line that names another host. It needs npm.
jspsych:
	mkdir -p .cache && cd .cache && npm pack --silent jspsych@8.3.0
	tar -xzOf .cache/jspsych-8.3.0.tgz package/dist/index.browser.min.js \
		| grep -v '^//# sourceMappingURL' > pipeline/collect/static/jspsych/jspsych.js

.venv/.base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/.quick: .venv/.base
	$(INSTALL) --editable ".[quick]"
	touch $@

.venv/.extras: .venv/.quick
	@echo "Installing the extras. llama-cpp-python may compile for about ten minutes."
	$(INSTALL) --editable ".[llama,api,train,vision,ray,serve,slurm,dev]"
	touch $@
