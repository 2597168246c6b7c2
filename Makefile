# The front door. Every target sets up .venv by itself; ARGS passes flags to its command.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
N32VERIFY := $(BIN)/n32verify
OPTIONS := full psk-only psk-dhe 0rtt 0rtt-fs

# Stamps: what a run needs, and what measuring and development need beside it.
RUN := $(VENV)/run.installed
COST := $(VENV)/cost.installed
DEV := $(VENV)/dev.installed

.DEFAULT_GOAL := help
.PHONY: $(shell sed -n 's/^\([a-z-]*\):.*\#\# .*/\1/p' Makefile)

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "  make %-13s %s\n", $$1, $$2 }'
	@echo 'ARGS passes flags: make verify ARGS="--scenario late-leak"'

verify: $(RUN) ## Verify the five options with the engines that are installed
	@$(N32VERIFY) verify $(OPTIONS) $(ARGS)

verify-all: $(RUN) ## Verify every model, then the recorded threats and mutants
	@status=0; \
	$(N32VERIFY) verify $(ARGS) || status=$$?; \
	$(N32VERIFY) threats --engine embedded || status=$$?; \
	$(N32VERIFY) mutate || status=$$?; \
	exit $$status

threats: $(RUN) ## Find the smallest sets of leaks that break the five options
	@$(N32VERIFY) threats $(OPTIONS) $(ARGS)

mutate: $(RUN) ## See which properties notice small faults in the five options
	@$(N32VERIFY) mutate $(OPTIONS) $(ARGS)

accept: $(RUN) ## Record today's verdicts and attacks in expected/
	@$(N32VERIFY) accept $(ARGS)

models: $(RUN) ## Refresh models/generated/
	@$(N32VERIFY) generate $(OPTIONS) --out models/generated --prune $(ARGS)

report: $(RUN) ## Build the whole report from expected/, and refresh reports/results/
	@$(N32VERIFY) report --out reports/published --markdown reports/results $(ARGS)

dossier: $(RUN) ## Write the dossier of the five options, to attach and to cite
	@$(N32VERIFY) dossier $(OPTIONS) $(ARGS)

cost: $(COST) ## Measure the five options with real cryptography
	@$(N32VERIFY) cost $(ARGS)

simulate: $(COST) ## Run the five options under load and over modelled routes, beside the papers' figures
	@$(N32VERIFY) simulate $(ARGS)

doctor: $(RUN) ## Check the provers, and say how to install them
	@$(N32VERIFY) doctor $(ARGS)

bench: $(DEV) ## Measure speed and memory; REFERENCE names a folder of models to compare with
	@PYTHONPATH=scripts $(BIN)/python -m bench $(if $(REFERENCE),"$(REFERENCE)") $(ARGS)

crosscheck: $(RUN) ## Compare the three engines on 500 random protocols
	@PYTHONPATH=scripts $(BIN)/python -m crosscheck $(ARGS)

test: lint ## Run the linters and the tests
	$(BIN)/pytest -n auto $(ARGS)

test-quick: $(DEV) ## Run the tests that are not marked slow
	$(BIN)/pytest -n auto -m "not slow" $(ARGS)

lint: $(DEV) ## Check style, types and import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: $(RUN) ## Pin the dependencies of pyproject.toml in requirements/
	$(BIN)/python -m pip install --quiet uv
	$(LOCK) --all-extras --output-file requirements/dev.txt $(ARGS)
	$(LOCK) --constraints requirements/dev.txt --output-file requirements/run.txt

LOCK = $(BIN)/uv pip compile pyproject.toml --group build --universal --python-version 3.11 \
	--no-header --no-annotate --quiet
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check

$(RUN): requirements/run.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON")'
	@echo "Setting up $(VENV)" >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@$(INSTALL) -r requirements/run.txt
	@test -x $(N32VERIFY) || $(INSTALL) --no-deps --no-build-isolation --editable .
	@$(BIN)/python -m compileall -q scripts
	@touch $@

$(COST): requirements/dev.txt $(RUN)
	@$(INSTALL) -c requirements/dev.txt cryptography pqcrypto simpy
	@touch $@

$(DEV): requirements/dev.txt $(RUN)
	@echo "Adding the development tools to $(VENV)" >&2
	@$(INSTALL) -r requirements/dev.txt
	@touch $@
