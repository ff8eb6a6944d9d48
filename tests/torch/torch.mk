# Stopping and resuming real PyTorch jobs. Included by the Makefile.
#
# make test-torch   install a CPU PyTorch (1.7 GB) into $(BUILD)/torch, and run the tests in this folder;
#                   one of them needs JAX, which goes into $(BUILD)/jax
# make test-trainer add Hugging Face's transformers, and resume its Trainer on fewer and on more hosts

.PHONY: test-torch test-trainer

# Without micromamba, the tests are skipped.
$(BUILD)/torch: | prerequisites
	! command -v micromamba >/dev/null || \
	    micromamba create -qy -p $(abspath $@) -c conda-forge python=3.12 pytorch-cpu=2.13 || \
	    { $(RM) -r $@; false; }

test-slurm: $(BUILD)/torch
test-torch: all $(BUILD)/torch $(BUILD)/jax
	$(PYTEST) -n $(JOBS) tests/torch

$(BUILD)/jax: | $(BUILD)/torch
	[ ! -e $(BUILD)/torch ] || \
	    $(BUILD)/torch/bin/python -m pip install -q --no-compile -t $@ jax==0.12.2 || \
	    { $(RM) -r $@; false; }

$(BUILD)/transformers: $(BUILD)/torch
	$(RM) -r $@
	$(BUILD)/torch/bin/python -m pip install -q -t $@ transformers==5.27.1 psutil
	$(BUILD)/torch/bin/python -m pip install -q -t $@ --no-deps --upgrade accelerate==1.16.0

test-trainer: all $(BUILD)/transformers
	$(PYTEST) tests/torch/trainer.py
