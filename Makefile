STAGE := target/stage
BUILT := $(or $(CARGO_TARGET_DIR),target)/release
PARTS := $(notdir $(wildcard crates/icd crates/compiler crates/layer crates/cli))

.PHONY: stage clean

# Renaming leaves a running program with the file that it opened.
place = if [ -f $(BUILT)/$(1) ] && ! cmp -s $(BUILT)/$(1) $(STAGE)/$(2); then \
	install -D $(BUILT)/$(1) $(STAGE)/$(2).new && mv $(STAGE)/$(2).new $(STAGE)/$(2); fi

stage:
	cargo build --release $(addprefix -p ferrocl-,abi $(PARTS))
	@mkdir -p $(STAGE)
	@$(call place,libferrocl_icd.so,lib/libferrocl.so)
	@$(call place,libferrocl_layer.so,lib/libferrocl_layer.so)
	@$(call place,ferrocl-compiler,libexec/ferrocl-compiler)
	@$(call place,ferrocl,bin/ferrocl)

clean:
	cargo clean
