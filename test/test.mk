# make test      installs missing packages, builds, and runs the suites on throw-away servers
#                DEVICE=cuda runs them on the GPU; SUITES and ONLY narrow the run (test/run.py --help)
# make lint      checks the formatting and runs the linters
# make format    reformats the C, CUDA and Python sources

DEVICE ?= cpu

INSTALL_PACKAGES = PG_CONFIG='$(PG_CONFIG)' test/harness/install-packages
RUFF_VERSION = 0.17.8
RUFF_HOME = .build/ruff-$(RUFF_VERSION)
RUFF = $(RUFF_HOME)/bin/ruff
# Other versions lay some constructs out differently.
CLANG_FORMAT ?= clang-format-14

FORMATTED_SOURCES = $(shell find src cuda test -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh')
SHELL_SCRIPTS = $(shell grep -rIlE '^.!.*\b(ba)?sh$$' .ci test)

.PHONY: test lint lint-tools format

# The build is a second make because this one may have started before PGXS was installed.
test:
	@$(INSTALL_PACKAGES) --test
	@$(MAKE) --no-print-directory all
	@PG_CONFIG='$(PG_CONFIG)' python3 test/run.py --device $(DEVICE) $(SUITES) $(ONLY:%=--only '%')

lint: lint-tools
	$(CLANG_FORMAT) --dry-run --Werror $(FORMATTED_SOURCES)
	shellcheck $(SHELL_SCRIPTS)
	$(RUFF) check test
	$(RUFF) format --check test
	@$(MAKE) --no-print-directory tidy

format: lint-tools
	$(CLANG_FORMAT) -i $(FORMATTED_SOURCES)
	$(RUFF) check --quiet --select I --fix test
	$(RUFF) format test

lint-tools:
	@$(INSTALL_PACKAGES) clang-format-14 clang-tidy python3-venv shellcheck
	@test -x $(RUFF) || { python3 -m venv $(RUFF_HOME) && \
		$(RUFF_HOME)/bin/pip install --quiet ruff==$(RUFF_VERSION); }
