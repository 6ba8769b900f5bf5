STAGE := target/stage
BUILT := $(or $(CARGO_TARGET_DIR),target)/release
PARTS := $(notdir $(wildcard crates/icd crates/compiler crates/layer crates/cli))
LINTERS := target/linters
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

test: stage
	@scripts/require host test
	FERROCL_CACHE_DIR="$(CURDIR)/target/test-cache" cargo test --workspace --no-fail-fast

lint:
	@scripts/require build lint
	@[ -x $(LINTERS)/bin/mypy ] || { python3 -m venv $(LINTERS) && $(LINTERS)/bin/pip -q install -r scripts/linters.txt; }
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	$(LINTERS)/bin/ruff check .
	$(LINTERS)/bin/mypy packaging
	shellcheck .ci/run scripts/require

dist: stage
	@scripts/require dist
	python3 -B packaging/dist.py

clean:
	cargo clean
