# `make demo` and `make test` work on a fresh Debian or Ubuntu machine that has Rust.

.PHONY: demo test lint clippy linters book dist

demo:
	scripts/setup.sh demo
	scripts/setup-jvm.sh demo
	cargo build --release --locked
	scripts/demo.sh target/release/sievert
	scripts/demo-jvm.sh target/release/sievert

test:
	scripts/test.sh

lint: clippy linters

clippy:
	scripts/setup.sh rust
	cargo clippy --workspace --locked --all-targets -- -D warnings

# Every linter but clippy.
linters:
	scripts/setup.sh lint
	scripts/setup-jvm.sh demo
	.ci/lint
	.ci/lint-java

book:
	scripts/setup.sh book
	$(HOME)/.cache/sievert-tools/mdbook/bin/mdbook build

dist:
	scripts/setup.sh demo
	scripts/setup-jvm.sh demo
	cargo build --release --locked
	scripts/dist.sh target/release/sievert target
