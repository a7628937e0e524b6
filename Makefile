# `make demo` and `make test` work on a fresh Debian or Ubuntu machine that has Rust.

.PHONY: demo test lint dist

demo:
	scripts/setup.sh demo
	scripts/setup-jvm.sh demo
	cargo build --release --locked
	scripts/demo.sh target/release/sievert
	scripts/demo-jvm.sh target/release/sievert

test:
	scripts/setup.sh test
	scripts/setup-jvm.sh
	cargo test --workspace --locked

lint:
	scripts/setup.sh lint
	scripts/setup-jvm.sh
	.ci/lint
	.ci/lint-java

dist:
	scripts/setup.sh demo
	scripts/setup-jvm.sh demo
	cargo build --release --locked
	scripts/dist.sh target/release/sievert target
