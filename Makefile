STAGE := target/stage
BUILT := $(or $(CARGO_TARGET_DIR),target)/release
PARTS := $(notdir $(wildcard crates/icd crates/compiler crates/layer crates/cli))
TOOLS := target/tools
CFLAGS ?= -O2 -Wall -Wextra

.PHONY: stage demo test lint dist clean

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
	cargo test --workspace --no-fail-fast

lint: $(TOOLS)/ready
	@scripts/require build lint
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	$(TOOLS)/bin/ruff check .
	$(TOOLS)/bin/mypy $$(find crates packaging scripts -name '*.py')
	shellcheck .ci/run scripts/require

$(TOOLS)/ready: scripts/python-packages.txt
	@scripts/require python
	@echo "Installing into $(TOOLS):" $$(cat $<)
	@python3 -m venv $(TOOLS) && $(TOOLS)/bin/pip -q --disable-pip-version-check install -r $<
	@touch $@

dist: stage
	@scripts/require dist
	python3 -B packaging/dist.py

clean:
	cargo clean
