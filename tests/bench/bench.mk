# The benchmarks. Included by the Makefile.
#
# make bench         measure, as root; docs/performance.md lists the BENCH_* variables
# make bench-peers   install horovodrun, torchrun and the SageMaker toolkit, which `make bench`
#                    otherwise reports as missing; needs micromamba, cmake and five minutes

.PHONY: bench bench-peers

bench: all $(BUILD)/bench/allreduce $(BUILD)/bench/stand-in $(filter bench-peers,$(MAKECMDGOALS))
	@BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -B -u tests/bench/main.py

bench-peers: $(BUILD)/python/image.done $(BUILD)/python/training.done

$(BUILD)/bench/allreduce: tests/bench/programs/allreduce.c | prerequisites
	@mkdir -p $(@D)
	$(MPICC) $(CFLAGS) $(WARNINGS) -o $@ $<

$(BUILD)/bench/stand-in: tests/bench/programs/stand-in
	install -D $< $@
