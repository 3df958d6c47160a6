# `make run` and `make test` do all the set-up on Debian or Ubuntu. They need only Rust and make.

export PATH := $(CURDIR)/target/tools/actionlint/bin:$(PATH)

.PHONY: run test lint

# Pass options in ARGS: make run ARGS='inline-helper --profile O2'
run:
	@scripts/setup.sh run
	cargo run --locked --quiet -- run $(ARGS)

test:
	@scripts/setup.sh test
	$(MAKE) --no-print-directory lint
	cargo test --locked

lint:
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo check --locked
	scripts/lint.sh
