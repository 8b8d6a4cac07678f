# docs/development.md describes the targets and these variables.
TOOLS ?= .tools
PYTHON ?= python3
ENGINE ?= $(if $(shell command -v pulumi),installed,oldest)
PYTEST_ARGS ?=

override TOOLS := $(abspath $(TOOLS))
VENV := $(TOOLS)/venv/bin
PYTEST = "$(VENV)/pytest" --numprocesses=auto --maxprocesses=4 $(PYTEST_ARGS)
SDK_GEN = target/debug/steady-sdk-gen
TYPED_FOLDERS = $(sort $(dir $(shell find $(wildcard tools examples) -name '*.py' \
	-not -path '*/node_modules/*' -not -path '*venv/*')))
INSTALLS := install-demo-venv install-venv install-pulumi-oldest install-pulumi-newest

.DEFAULT_GOAL := help
.PHONY: help build debug sdks sdk-python sdk-nodejs test test-rust test-python test-newest \
	lint lint-rust lint-python install-pulumi install-pulumi-installed $(INSTALLS)

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-13s %s\n", $$1, $$2 }' Makefile

build: ## Build the plugin at target/release/pulumi-resource-steady
	cargo build --release --locked --package steady-provider

# Asking for examples selects the features that `cargo test` uses, so dependencies compile once.
debug:
	cargo build --workspace --locked --bins --examples

sdks: sdk-python sdk-nodejs ## Generate the SDKs into sdk/python and sdk/nodejs

sdk-python sdk-nodejs: sdk-%: debug
	$(SDK_GEN) $* --schema schema/schema.json --out sdk/$*

test: test-rust test-python ## Run the Rust tests, then the Python tests with the real Pulumi CLI

test-rust:
	cargo test --workspace --locked

test-python: debug install-venv install-demo-venv install-pulumi
	$(PYTEST) --pulumi=$(ENGINE) -m 'not newest'

test-newest: debug install-venv install-demo-venv install-pulumi-newest ## Run the end-to-end tests on the newest Pulumi CLI (built with Go)
	$(PYTEST) --pulumi=newest -m 'engine or newest'

lint: lint-rust lint-python ## Check formatting, lints and types

lint-rust:
	@{ cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1 || { \
		echo 'error: rustfmt and clippy are needed: `rustup component add rustfmt clippy`, or use the rust package of conda-forge' >&2; exit 1; }
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings

# One folder at a time, because every Pulumi program is called __main__.
lint-python: install-venv sdk-python
	"$(VENV)/ruff" check
	"$(VENV)/ruff" format --check
	for folder in $(TYPED_FOLDERS); do "$(VENV)/mypy" "$$folder"*.py || exit; done

install-pulumi: install-pulumi-$(ENGINE)

install-pulumi-installed:
	@command -v pulumi >/dev/null || { echo 'error: ENGINE=installed needs pulumi on PATH' >&2; exit 1; }

$(INSTALLS): install-%:
	@$(PYTHON) tools/install.py "$(TOOLS)" $*
