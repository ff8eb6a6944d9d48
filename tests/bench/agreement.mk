# How well mpiboot bench agrees with mpi4py. Included by the Makefile.

.PHONY: bench-agreement
bench-agreement: all
	BUILD=$(BUILD) $(PYTHON) -B tests/bench/agreement.py
