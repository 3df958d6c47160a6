# `make run` and `make test` do all the set-up on Debian or Ubuntu. They need only Rust and make.

# Nothing here is built twice, so keeping state for a rebuild only costs time.
export CARGO_INCREMENTAL ?= 0
export PATH := $(CURDIR)/target/tools/actionlint/bin:$(PATH)

.PHONY: run test lint

# Pass options in ARGS: make run ARGS='inline-helper --profile O2'
run:
	@scripts/setup.sh run
	cargo run --locked -- run $(ARGS)

test:
	@scripts/setup.sh test
	$(MAKE) --no-print-directory lint
	@# Many tests wait for a container or a signal, so more of them run than there are cores.
	cargo test --locked -- --test-threads 3

lint:
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo check --locked
	scripts/lint.sh
