PYTHON ?= python3
SUITE ?= suites/ml100k_quick.yaml
BIN := .venv/bin
BENCHMARKS := $(BIN)/pytest tests/benchmarks --benchmark-columns=min,median,rounds --benchmark-sort=name

.PHONY: run test contract lint docs cli-page bench bench-gains bench-scale peers peers-neural peers-compiled

run: .venv/.installed
	$(BIN)/bench run $(SUITE)

test: .venv/.installed-dev
	$(BIN)/pytest -n auto --dist worksteal --cov --cov-report=
	@echo "Coverage: $$($(BIN)/coverage report --format=total)% of lines"

contract: .venv/.installed-dev
	CHECK_ALL_MODELS=1 $(BIN)/pytest -n auto --dist worksteal tests/test_contract.py

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/.installed-dev
	$(BIN)/mkdocs build --strict

cli-page: .venv/.installed
	$(BIN)/python .ci/cli_page.py > docs/cli.md

bench: .venv/.installed-dev
	$(BENCHMARKS) -m 'not scale and not gains'

bench-gains: .venv/.installed-dev
	$(BENCHMARKS) -m gains

bench-scale: .venv/.installed-dev
	$(BENCHMARKS) -m scale

peers: peers-neural peers-compiled

# RecBole as shipped needs a NumPy that is too old for irspack, so each has an environment.
peers-neural peers-compiled: peers-%: .venv/.installed .peers/%/.installed
	$(BIN)/python tests/benchmarks/against_$*.py .peers/$*/bin/python

.peers/%/.installed: tests/benchmarks/peers/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -r $<
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -c constraints.txt -e .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -c constraints.txt -e '.[dev,cluster,xgboost]'
	touch $@ .venv/.installed
