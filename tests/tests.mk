# The tests and the linters. Included by the Makefile.

PYTEST  = BUILD=$(BUILD) $(PYTHON) -B -m pytest -q $(PYTEST_FLAGS)
JOBS   := $(shell nproc)
PARALLEL = $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(JOBS))
C_FILES = $(wildcard include/*.h lib/*/*.[ch] lib/*/*/*.[ch] tests/*/*.[ch] tests/*/*/*.[ch] \
                    tools/*/*.c)

.PHONY: test test-unit test-cluster test-sanitized test-slurm fuzz lint format

# One after another, since each fills the machine.
test: all $(BUILD)/peers $(BUILD)/torch
	$(MAKE) test-unit
	$(MAKE) test-sanitized
	$(MAKE) test-cluster
	$(MAKE) test-compat
	$(MAKE) test-python
	$(MAKE) test-torch

WRAPPED := malloc calloc realloc strdup strndup clock_gettime
$(BUILD)/unit: $(call objects,tests/unit/*.c) $(INTERNALS)
	$(LINK) $(WRAPPED:%=-Wl,--wrap=%) -o $@ $^ -lcunit $(TLS_LIBS) $(LIBS)

test-unit: $(BUILD)/unit
	$(BUILD)/unit

# The tests mostly wait, so more of them run at once than there are CPUs.
test-cluster: all $(TABLE_DUMP) $(BUILD)/peers $(BUILD)/py-spy $(BUILD)/torch
	$(PYTEST) -n $(shell expr $(JOBS) + 1) tests/cli tests/cluster tests/embedding

test-slurm: all
	$(PYTEST) tests/slurm

# The real horovodrun, to compare with. Its parser needs no build. The image has the real toolkit.
$(BUILD)/peers: $(BUILD)/python/image.done
	$(RM) -r $@ $@.new
	$(IMAGE) $(PY_INSTALL) -t $@.new cloudpickle==3.1.1 pyyaml==6.0.2 packaging==24.2
	$(IMAGE) -m pip download $(PIP_FLAGS) --no-deps -d $@.new horovod==0.28.1
	tar -xzf $@.new/horovod-*.tar.gz --strip-components=1 -C $@.new --wildcards 'horovod-*/horovod'
	mv $@.new $@

test-torch: $(BUILD)/py-spy
$(BUILD)/py-spy: | prerequisites
	$(call from_pypi,py-spy==0.4.4)

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
test-sanitized:
	$(MAKE) -s $(PARALLEL) BUILD=$(BUILD)/sanitized SANITIZE='$(SANITIZERS)' all test-unit
	SANITIZED=1 $(subst BUILD=$(BUILD),BUILD=$(BUILD)/sanitized,$(PYTEST)) -n $(JOBS) -m sanitized \
	    tests/cluster tests/embedding tests/python

# Each file in tests/fuzz is a libFuzzer target. FUZZ_FLAGS=-max_total_time=600 digs deeper.
FUZZ_FLAGS ?= -runs=100000 -seed=1
FUZZERS    := $(patsubst tests/fuzz/%.c,fuzz/%,$(wildcard tests/fuzz/*.c))
$(BUILD)/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(INTERNALS)
	@mkdir -p $@.corpus
	$(LINK) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(INTERNALS) $(TLS_LIBS) $(LIBS)

fuzz: prerequisites
	$(MAKE) -s $(PARALLEL) BUILD=$(BUILD)/fuzzing CC=clang CFLAGS='-O1 -g -Wno-unknown-warning-option' \
	    SANITIZE='$(SANITIZERS) -fsanitize=fuzzer-no-link' $(FUZZERS:%=$(BUILD)/fuzzing/%)
	for fuzzer in $(FUZZERS:%=$(BUILD)/fuzzing/%); do \
	    $$fuzzer -verbosity=0 -print_funcs=0 -artifact_prefix=$$fuzzer- $(FUZZ_FLAGS) \
	        $$fuzzer.corpus || exit; done

LINTERS := $(BUILD)/linters/bin
$(LINTERS)/ruff: | prerequisites
	$(PYTHON) -m venv $(BUILD)/linters
	$(LINTERS)/pip install -q ruff==0.6.9 mypy==1.11.2

# How far the static analyser follows each function. Its own default, 225000, takes thrice as long.
ANALYSIS_NODES ?= 20000
lint: $(LINTERS)/ruff
	clang-format --dry-run --Werror $(C_FILES)
	$(LINTERS)/ruff format --no-cache --check .
	$(LINTERS)/ruff check --no-cache .
	$(LINTERS)/mypy --cache-dir=$(BUILD)/mypy
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P$(JOBS) -I{} clang-tidy --quiet {} -- \
	    -Xclang -analyzer-config -Xclang max-nodes=$(ANALYSIS_NODES) \
	    $(NEEDED) $(PMIX_FLAGS) -fno-caret-diagnostics $(shell pkg-config --cflags ompi-c | sed 's/-I/-isystem /g')

format: $(LINTERS)/ruff
	clang-format -i $(C_FILES)
	$(LINTERS)/ruff format --no-cache .
