# docs/internals/development.md describes the targets and these variables.
TOOLS ?= .tools
PYTHON ?= python3
ENGINE ?= $(if $(shell command -v pulumi),installed,oldest)
PYTEST_ARGS ?=
BENCH ?=
OVA_MIB ?= 5120
STORY ?= kms
# Other tools export a TARGET and a BUILD, so only the command line sets these.
TARGET =
BUILD = optimised
# Nor may a stray variable agree to a live run, or choose its cloud or its binary.
CLOUD =
LIVE =
PLUGIN =

override TOOLS := $(abspath $(TOOLS))
export STEADY_TOOLS := $(TOOLS)
VENV := $(TOOLS)/venv/bin
# The tests wait as much as they compute, so even two cores serve four at once.
PYTEST = "$(VENV)/pytest" --numprocesses=4 $(PYTEST_ARGS)
NODE_MODULES := $(TOOLS)/node/node_modules
SEARCHES_debug = target/debug
SEARCHES_optimised = target/sweep
PLUGIN_CRATES = provider $(filter-out plugin,$(notdir $(wildcard provider/*)))
SDK_GEN = target/debug/steady-sdk-gen
RUN_BENCH = PYTHONPATH=tools "$(VENV)/python" -m bench --ova-mib=$(OVA_MIB)
TYPED_FOLDERS = $(sort $(dir $(shell find $(wildcard tools examples) -name '*.py' \
	-not -path '*/node_modules/*' -not -path '*venv/*')))
INSTALLS := install-actionlint install-demo-venv install-venv install-pulumi-oldest install-pulumi-newest \
	install-pulumi-codegen install-node install-tinyproxy install-vcsim install-moto install-peers

.DEFAULT_GOAL := help
.PHONY: help demo demo-programs release-check build debug optimised sdks sdk-python sdk-nodejs test test-rust test-python test-newest test-scale \
	sweep histories replay generate record-release record-exchanges lint lint-rust lint-python lint-node \
	bench bench-programs bench-ova dist dist-sdks test-dist test-live lint-workflows lint-dependencies \
	install-pulumi install-pulumi-installed $(INSTALLS)

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-17s %s\n", $$1, $$2 }' Makefile

DEMO_PYTHON = "$(TOOLS)/demo-venv/bin/python"
NEEDS_profile = install-moto
NEEDS_proxy = install-tinyproxy

demo: demo-programs install-demo-venv install-pulumi $(NEEDS_$(STORY)) ## Run the real Pulumi CLI against the simulator; STORY=kms, restore, vault, gallery, proxy or profile
	@$(DEMO_PYTHON) tools/demo.py --pulumi=$(ENGINE) "$(STORY)"

demo-programs:
	cargo build --locked --bins --package steady-provider --package steady-sim --package steady-sdk-gen

build: ## Build the plugin at target/release/pulumi-resource-steady
	cargo build --release --locked --package steady-provider

# Asking for examples selects the features that `cargo test` uses, so dependencies compile once.
debug:
	cargo build --workspace --locked --bins --examples

optimised:
	cargo build --locked --profile sweep --package steady-tests --bins

sdks: sdk-python sdk-nodejs ## Generate the SDKs into sdk/python and sdk/nodejs

sdk-python: debug
	$(SDK_GEN) python --schema schema/schema.json --out sdk/python

# Packing compiles it, with the tools that Node finds through the link.
sdk-nodejs: debug install-node
	$(SDK_GEN) nodejs --schema schema/schema.json --out sdk/nodejs
	ln -sfn "$(NODE_MODULES)" sdk/node_modules
	cd sdk/nodejs && npm pack --loglevel=warn --offline --pack-destination ..

dist: dist-sdks ## Pack the plugin, the simulator, both SDKs and their checksums into dist/; TARGET= takes a Rust target
	$(DEMO_PYTHON) tools/dist.py plugin --target="$(TARGET)"

dist-sdks: debug install-demo-venv install-node
	$(DEMO_PYTHON) tools/dist.py sdks

generate: ## Rewrite schema/schema.json and docs/reference from the declarations in schema/
	cargo run --locked --package steady-schema
	cargo run --locked --package steady-sdk-gen -- docs --schema schema/schema.json --out docs/reference
	$(PYTHON) tools/permissions.py

record-release: generate debug install-moto ## At a release: record the schema and the state that later releases must keep to
	$(SDK_GEN) record --schema schema/schema.json --released schema/released.txt
	target/debug/examples/record-state

record-exchanges: debug install-venv install-demo-venv install-pulumi-newest ## Record again what the CLI says to the plugin, into tests/suite/core/exchanges
	PYTHONPATH=tools "$(VENV)/python" tests/e2e/record_exchanges.py

test: test-rust test-python ## Run the Rust tests, then the Python tests with the real Pulumi CLI

test-rust: install-moto
	cargo test --workspace --locked

test-python: debug install-venv install-demo-venv install-node install-tinyproxy install-vcsim install-moto install-pulumi
	$(PYTEST) --pulumi=$(ENGINE) -m 'not newest and not scale and not dist'

test-newest: debug install-venv install-demo-venv install-node install-tinyproxy install-vcsim install-moto install-pulumi-codegen install-pulumi-newest ## Run the end-to-end tests on the newest Pulumi CLI (built with Go)
	$(PYTEST) --pulumi=newest -m '(engine or newest) and not scale and not dist'

test-scale: debug install-venv install-demo-venv install-moto install-pulumi ## Run the real CLI on 1,200 Azure secrets, and kill it at every request
	$(PYTEST) --pulumi=$(ENGINE) -m scale

test-dist: dist install-venv install-pulumi ## Install from dist/ and with `cargo install`, then up and destroy
	$(PYTEST) --numprocesses=0 --pulumi=$(ENGINE) -m dist

# One after another, also under `make -j`, because each keeps every core busy.
release-check: ## Run what CI leaves out: scale, the newest CLI, packaging, more histories and the whole sweep
	$(MAKE) test-scale ENGINE=oldest
	$(MAKE) test-newest
	$(MAKE) test-dist ENGINE=oldest
	$(MAKE) histories HISTORIES='--count 10000'
	$(MAKE) sweep

NEEDS_aws = install-moto

# Without `exec`, Ctrl-C would end the shell, and make would not wait for the clean-up.
test-live: $(if $(PLUGIN),,build) debug $(NEEDS_$(CLOUD)) ## Run the conformance cases in your own account; CLOUD=gcp, azure, aws or vsphere
	@exec target/debug/live --plugin="$(or $(PLUGIN),target/release/pulumi-resource-steady)" $(LIVE) $(CLOUD)

sweep: $(BUILD) install-moto ## Put every resource through every fault; SWEEP='--help' lists the options
	$(SEARCHES_$(BUILD))/sweep $(SWEEP)

histories: $(BUILD) install-moto ## Play 100,000 generated histories of a stack; HISTORIES='--help' lists the options
	$(SEARCHES_$(BUILD))/histories $(HISTORIES)

replay: debug install-moto ## Hold steady and the simulator against recordings of real clouds; RECORDINGS= names a folder or a file
	@test -n "$(RECORDINGS)" || { echo 'error: name a folder or a file: make replay RECORDINGS=DIR' >&2; exit 2; }
	@target/debug/replay "$(RECORDINGS)"

bench: bench-programs install-venv install-demo-venv install-moto install-peers install-pulumi ## Measure steady against its peers; BENCH='start keys' chooses sections
	@$(RUN_BENCH) --pulumi=$(ENGINE) $(BENCH)

# Apart from the plugin, so that the features they ask of dependencies stay out of it.
bench-programs: build debug
	cargo build --release --locked --package steady-sim --bin steady-sim --package steady-proto --example idle-provider

bench-ova: build install-venv ## Compare an OVA import with curl in time and memory (OVA_MIB=5120)
	@$(RUN_BENCH) ova

lint: lint-rust lint-python lint-node lint-workflows ## Check formatting, lints and types

# aws-config turns on `test-util` in crates of its own, so only what our crates ask for is checked.
lint-dependencies:
	@tree='cargo tree --locked --prefix none' && whole=$$($$tree --package steady-provider --edges normal) && \
		asked=$$($$tree $(PLUGIN_CRATES:%=--package steady-%) --edges normal,features --depth 1) && \
		! printf '%s\n' "$$whole" "$$asked" | grep -E 'test-util|-(alpha|beta|pre|rc)[.0-9]' || { \
		echo 'error: the plugin may ask for no test-util feature, and use no pre-release' >&2; exit 1; }

lint-rust: lint-dependencies
	@{ cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1 || { \
		echo 'error: rustfmt and clippy are needed: `rustup component add rustfmt clippy`, or use the rust package of conda-forge' >&2; exit 1; }
	cargo fmt --all --check
	$(PYTHON) tools/circles.py provider/*/src schema/src sdk-gen/src sim/src tests
	cargo clippy --workspace --all-targets --locked -- -D warnings

# One folder at a time, because every Pulumi program is called __main__.
lint-python: install-venv sdk-python
	"$(VENV)/ruff" check
	"$(VENV)/ruff" format --check
	for folder in $(TYPED_FOLDERS); do "$(VENV)/mypy" "$$folder"*.py || exit; done
	"$(VENV)/mypy" sim/src/aws/front

lint-node: sdk-nodejs
	"$(NODE_MODULES)/.bin/tsc" --project tools/node
	"$(NODE_MODULES)/.bin/eslint" --config "$(TOOLS)/node/eslint.config.mjs" --max-warnings 0

lint-workflows: install-actionlint
	PATH="$(TOOLS)/actionlint/bin:$$PATH" actionlint .github/workflows/*.yml

install-pulumi: install-pulumi-$(ENGINE)

install-pulumi-installed:
	@command -v pulumi >/dev/null || { echo 'error: ENGINE=installed needs pulumi on PATH' >&2; exit 1; }

$(INSTALLS): install-%:
	@$(PYTHON) tools/install.py "$(TOOLS)" $*
