# The benchmarks. Included by the Makefile.

.PHONY: bench
bench: all
	BUILD=$(BUILD) $(PYTHON) -B tests/bench/promptness.py
