# The tests and the benchmark of large jobs. Included by the Makefile.

.PHONY: test-scale bench-scale

# Test hosts see the build folder, so the scripts go there too.
SIMULATOR := $(addprefix $(BUILD)/scale/,simulator mpirun.sh rank.sh)

$(BUILD)/scale/simulator: $(call objects,tests/scale/*.c) $(INTERNALS)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(TLS_LIBS) $(LIBS)

$(BUILD)/scale/%.sh: tests/scale/%.sh
	install -D $< $@

$(BUILD)/scale/doze.so: tests/scale/programs/doze.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(WARNINGS) $(LDFLAGS) -fPIC -shared -o $@ $<

test-cluster: $(SIMULATOR)

# One at a time, since each fills the machine. SCALE_HOSTS=70 makes them smaller.
test-scale: all $(BUILD)/openmpi5 $(BUILD)/scale/doze.so
	PATIENCE=$${PATIENCE:-600} $(PYTEST) --timeout 1800 tests/scale

bench-scale: all $(SIMULATOR)
	PATIENCE=$${PATIENCE:-600} BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -B tests/scale/growth.py
