# make demo            installs missing packages, builds, and times one query with and without gpujoin
# make bench           the same set-up, then gpujoin beside stock PostgreSQL and DuckDB
#                      SCALE=10 WORKLOADS=star,tpch,pairs,tpcds,spatial,small; BENCH_OPTIONS takes the
#                      rest (run.py --help)
# make bench-similarity  times the similarity join; BENCH_OPTIONS as in similarity.py --help
# make bench-prepare   fetches the tools and data of both, for a host with no network
#                      BENCH_PYTHON=3.12 names that host's Python version

SCALE ?= 1
WORKLOADS ?= star,tpch,pairs

RUN_WITH_HARNESS = PG_CONFIG='$(PG_CONFIG)' PYTHONPATH=test python3
PIP_IF_MISSING = $(shell python3 -m pip --version >/dev/null 2>&1 || echo python3-pip)

.PHONY: demo bench bench-similarity bench-prepare

demo:
	@$(INSTALL_PACKAGES)
	@$(MAKE) --no-print-directory all
	@$(RUN_WITH_HARNESS) test/bench/demo.py

bench:
	@$(INSTALL_PACKAGES) $(if $(findstring spatial,$(WORKLOADS)),--test) $(PIP_IF_MISSING)
	@$(MAKE) --no-print-directory all
	@$(RUN_WITH_HARNESS) test/bench/run.py --scale $(SCALE) --workloads $(WORKLOADS) $(BENCH_OPTIONS)

bench-similarity:
	@$(INSTALL_PACKAGES)
	@$(MAKE) --no-print-directory all
	@$(RUN_WITH_HARNESS) test/bench/similarity.py $(BENCH_OPTIONS)

bench-prepare:
	@python3 test/bench/tools.py $(BENCH_PYTHON:%=--python %)
