STAGE := target/stage
BUILT := $(or $(CARGO_TARGET_DIR),target)$(addprefix /,$(CARGO_BUILD_TARGET))/release
PARTS := icd compiler layer cli
FUZZED := compiler remote spirv system
TOOLS := target/tools
PYTHON_COMMANDS := bench/whole-runs/whole-runs bench/yardstick/yardstick conformance/conformance scripts/check-docs scripts/untested-api
CFLAGS ?= -O2 -Wall -Wextra

.PHONY: bench stage demo test test-aarch64 test-gpu stress fuzz lint dist clean

# Renaming leaves a running program with the file that it opened.
place = if [ -f $(BUILT)/$(1) ] && ! cmp -s $(BUILT)/$(1) $(STAGE)/$(2); then \
	install -D $(BUILT)/$(1) $(STAGE)/$(2).new && mv $(STAGE)/$(2).new $(STAGE)/$(2); fi

stage:
	@scripts/require build
	cargo build --release $(addprefix -p ferrocl-,$(PARTS))
	@$(call place,libferrocl_icd.so,lib/libferrocl.so)
	@$(call place,libferrocl_layer.so,lib/libferrocl_layer.so)
	@$(call place,ferrocl-compiler,libexec/ferrocl-compiler)
	@$(call place,ferrocl,bin/ferrocl)

demo: stage
	@scripts/require host
	$(CC) $(CFLAGS) -ffp-contract=off -o target/demo examples/demo/demo.c -lOpenCL
	$(STAGE)/bin/ferrocl run -- target/demo target/demo.bmp

test: stage $(TOOLS)/ready
	@scripts/require host test
	FERROCL_CACHE_DIR="$(CURDIR)/target/test-cache" \
	OCL_ICD_VENDORS="$(CURDIR)/$(STAGE)/lib/libferrocl.so" \
	PTXAS="$$(find "$(CURDIR)/$(TOOLS)" -name ptxas)" \
	cargo test --workspace --all-features --no-fail-fast
	scripts/check-docs

stress: stage
	@scripts/require host
	FERROCL_TEST_SECONDS=600 cargo test -p ferrocl-system sixteen_threads -- --nocapture

# Each parser takes a million inputs, within 4 GiB and 20 minutes of processor time.
fuzz:
	@scripts/require build
	PROPTEST_CASES=1000000 cargo test --release --tests $(addprefix -p ferrocl-,$(FUZZED)) \
		--config 'target."cfg(all())".runner = "prlimit --data=4294967296 --cpu=1200"' fuzz_

test-gpu: stage
	FERROCL_DEVICE=gpu cargo test -p ferrocl-cuda -p ferrocl -p ferrocl-algo -p ferrocl-builtins
	cargo test -p ferrocl-cuda --test gpu
	cargo test -p ferrocl-system --test system rules:: -- --ignored
	cargo run --release -p ferrocl-kernelgen -- run --gpu --count 1000

lint: $(TOOLS)/ready
	@scripts/require build lint
	cargo fmt --all --check
	cargo clippy --workspace --all-features --all-targets -- -D warnings
	$(TOOLS)/bin/ruff check . $(PYTHON_COMMANDS)
	$(TOOLS)/bin/mypy --scripts-are-modules $(PYTHON_COMMANDS) $$(find bench conformance crates packaging scripts tests -name '*.py')
	@find bench conformance crates examples packaging scripts tests -regex '.*\.\(rs\|cl?\|cpp\|h\|js\|py\)' \
		-exec awk 'FNR == 500 { print FILENAME " has 500 lines or more"; found = 1 } END { exit found }' {} +
	shellcheck .ci/run crates/tools/cli/benches/measure scripts/require

$(TOOLS)/ready: scripts/python-packages.txt
	@scripts/require python
	@echo "Installing into $(TOOLS):" $$(cat $<)
	@python3 -m venv $(TOOLS) && $(TOOLS)/bin/pip -q --disable-pip-version-check install -r $<
	@touch $@

# `make bench PEERS="name=driver.icd ..."` compares with other drivers than these.
PEERS ?= intel=target/peers/intel/etc/OpenCL/vendors/intel-ocl-cpu.icd pocl=target/peers/pocl/etc/OpenCL/vendors/pocl.icd
PACKAGES_intel := intel-opencl-rt=2026.2.0
PACKAGES_pocl := pocl-cpu=7.1 pocl-core=7.1
CONDA ?= micromamba

bench: stage $(TOOLS)/ready $(foreach peer,$(PEERS),$(lastword $(subst =, ,$(peer))))
	@scripts/require host
	bench/yardstick/yardstick ferrocl=$(STAGE)/lib/libferrocl.so $(PEERS) --json target/yardstick.json
	$(TOOLS)/bin/python -B bench/compare.py ferrocl=$(STAGE)/lib/libferrocl.so $(PEERS) --json target/kernels.json
	$(TOOLS)/bin/python -B bench/chart.py target/yardstick.json target/kernels.json > target/bench.svg

target/peers/%.icd: PEER = $(firstword $(subst /, ,$*))
target/peers/%.icd:
	@command -v $(CONDA) > /dev/null || { echo "The peers come from conda-forge: install micromamba, or set CONDA."; exit 1; }
	$(CONDA) create -y -q -p "$(CURDIR)/target/peers/$(PEER)" -c conda-forge $(PACKAGES_$(PEER))

# The packages have builds of their own, for glibc 2.17. `make dist MACHINES=x86_64` leaves out those for Arm.
MACHINES ?= x86_64 aarch64
CRATES := ferrocl-text ferrocl-bindgen ferrocl-macros ferrocl ferrocl-algo
with_toolchain = CONDA="$(CONDA)" python3 -B packaging/toolchain.py $(1)

dist: $(addprefix dist-,$(MACHINES))
	cargo package --allow-dirty $(addprefix -p ,$(CRATES))
	cp $(or $(CARGO_TARGET_DIR),target)/package/*.crate target/dist

dist-%: stage-% $(TOOLS)/ready
	$(call with_toolchain,$*) python3 -B packaging/dist.py --stage target/cross/stage-$*
	CONDA="$(CONDA)" $(TOOLS)/bin/python -B packaging/verify.py $*

stage-%:
	@scripts/require build dist $(if $(filter $*,$(shell uname -m)),,emulator)
	$(call with_toolchain,$*) $(MAKE) stage STAGE=target/cross/stage-$*

test-aarch64: stage stage-aarch64
	cargo build -p ferrocl-kernelgen
	$(call with_toolchain,aarch64) python3 -B packaging/emulated_tests.py

clean:
	cargo clean
