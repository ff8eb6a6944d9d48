# Real training with current frameworks, on CPUs. Included by the Makefile, and not run in CI.
#
# make test-frameworks   install requirements.txt into $(BUILD)/frameworks, and run this folder

.PHONY: test-frameworks

# JAX needs a newer Python than Debian 12 has.
$(BUILD)/frameworks/installed: tests/frameworks/requirements.txt | prerequisites
	$(RM) -r $(@D)
	micromamba create -qy -p $(abspath $(@D)) -c conda-forge python=3.12 pip
	$(@D)/bin/python -m pip install -q --no-compile -r $<
	touch $@

test-frameworks: all $(BUILD)/frameworks/installed $(addprefix $(BUILD)/,openmpi5 mpich4 mpich5 intel-mpi)
	PATIENCE=300 $(PYTEST) tests/frameworks
