# make             build the extension for PG_CONFIG
# make install     install it there, under DESTDIR if given
# make package     pack it into dist/, as a .deb and a tarball
# make demo        show it in a throwaway server; DATA=file loads your own tags (docs/demo.md), PSQL=1 stays in psql
# make test        run every check; `make test-server TEST_ARGS=word` runs only the matching server tests
# make soak        write, migrate and dump under random faults, then compare; SOAK_FAULTS and SOAK_SECONDS bound it
# make fuzz        feed the decoders of the stored formats for FUZZ_SECONDS
# make lint        run the formatters and linters
# make bench       measure; DATA='large file file:min_count' picks the data, BENCH_ARGS=--help lists the options
# docs/releasing.md has the targets for a release.

PG_CONFIG ?= pg_config
CARGO_TARGET_DIR ?= target
SOAK_FAULTS ?= 200
SOAK_SECONDS ?= 240
FUZZ_SECONDS ?= 60
# Taken as typed, or make would expand a $ in the name of a file or a column.
$(foreach name,DATA ITEM TAG USERS SPLIT,$(eval override $(name) := $$(value $(name))))
export PG_CONFIG DATA ITEM TAG USERS SPLIT PSQL SOAK_FAULTS SOAK_SECONDS

VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" tagsim.control)
VENV := $(CARGO_TARGET_DIR)/venv

# These expand late, because pg_config may only arrive with the packages.
MAJOR = $(shell '$(PG_CONFIG)' --version | grep -oE '[0-9]+' | head -n 1)
FILES = $(CARGO_TARGET_DIR)/extension/$(MAJOR)
# All major versions share one build directory, so that only pgrx is compiled for each.
CARGO = PGRX_PG_CONFIG_PATH="$$(command -v '$(PG_CONFIG)')" CARGO_TARGET_DIR='$(CARGO_TARGET_DIR)' cargo
FEATURES = --no-default-features --features tagsim/pg$(MAJOR)
# Server tests spend much of their time waiting, so more run at once than there are cores.
RUST_TEST_THREADS ?= $(shell echo $$(($$(nproc) + 2)))
SERVER_TESTS = scripts/with-stage.sh env RUST_TEST_THREADS=$(RUST_TEST_THREADS) $(CARGO) test --locked -p tagsim-tests --

.PHONY: build install package demo bench soak fuzz record-schema lint lint-rust lint-scripts
.PHONY: test test-core test-server test-demo test-frameworks test-schema test-package test-clone test-majors
.NOTPARALLEL:

build: needs-build
	$(CARGO) build --release --locked -p tagsim $(FEATURES)
	@rm -rf '$(FILES)' && mkdir -p '$(FILES)'
	@cp '$(CARGO_TARGET_DIR)/release/libtagsim.so' '$(FILES)/tagsim.so'
	@cp tagsim.control packaging/install.sh $(wildcard sql/tagsim--*--*.sql) '$(FILES)'
	@cat $(sort $(wildcard sql/install/*.sql)) </dev/null >'$(FILES)/tagsim--$(VERSION).sql'
	@echo $(MAJOR) >'$(FILES)/postgresql-major'

# Under sudo, cargo is missing or would leave root's files in the checkout, so install what `make` built.
install: $(if $(SUDO_USER),,$(if $(shell command -v cargo),build))
	@test -f '$(FILES)/tagsim.so' || { echo 'Nothing is built for $(PG_CONFIG) yet. Run `make` first, without sudo.' >&2; exit 1; }
	@DESTDIR='$(DESTDIR)' '$(FILES)/install.sh'

# No flags at all override the builder's own, such as a target-cpu that other machines lack.
package:
	CARGO_ENCODED_RUSTFLAGS= $(MAKE) --no-print-directory build
	@packaging/build.sh '$(FILES)' $(VERSION) dist

demo: needs-server needs-python
	@scripts/with-cluster.sh demo/run.sh

bench: needs-server $(VENV)/bench-installed
	@scripts/with-cluster.sh '$(VENV)/bin/python' -m bench $(BENCH_ARGS) $(if $(DATA),--data $(DATA))

soak: needs-server needs-pooler
	$(SERVER_TESTS) --ignored --nocapture soak::

fuzz: needs-build
	CARGO_TARGET_DIR='$(CARGO_TARGET_DIR)/fuzz' fuzz/run.sh $(FUZZ_SECONDS)

record-schema: needs-server
	scripts/with-cluster.sh scripts/schema.sh record $(VERSION)

test: lint test-core test-server test-demo test-frameworks test-schema test-package test-majors

test-core: needs-build
	$(CARGO) test --release --locked -p tagsim-core

test-server: needs-server
	$(SERVER_TESTS) $(TEST_ARGS)

test-demo: needs-server needs-python
	scripts/with-cluster.sh python3 -m unittest scripts/test_read_pairs.py demo/test_run.py

test-frameworks: needs-server needs-rails $(VENV)/frameworks-installed
	TAGSIM_SETTINGS='tagsim.refresh_interval = 20' scripts/with-cluster.sh tests/frameworks/run.sh '$(VENV)/bin/python'

test-schema: needs-server
	scripts/with-cluster.sh scripts/schema.sh check $(VERSION)

test-package: needs-server package
	packaging/prove.sh $$(find dist -name 'tagsim-$(VERSION)-pg$(MAJOR)-*' -o -name 'postgresql-$(MAJOR)-tagsim_$(VERSION)-*')

test-clone: needs-server
	packaging/prove.sh 'file://$(CURDIR)'

# The newest major version gets the server tests, with an upgrade from the one of PG_CONFIG. Clippy checks the others.
test-majors: needs-server
	for major in 14 16 17; do scripts/with-major.sh $$major make --no-print-directory lint-rust || exit; done
	scripts/with-stage.sh scripts/with-major.sh 18 make --no-print-directory build install test-server TEST_ARGS='$(TEST_ARGS)'

lint: lint-rust lint-scripts

lint-rust: needs-build needs-lint
	cargo fmt --all --check
	scripts/check-layers.sh
	@! grep -rnE 'thread_local!|thread::spawn' src --exclude=local.rs --exclude=allocator.rs || \
		{ echo 'Use pg::backend_local! and pg::threads::spawn, whose files say why.' >&2; exit 1; }
	$(CARGO) clippy --locked --workspace --all-targets $(FEATURES) -- -D warnings

lint-scripts: needs-lint $(VENV)/bench-installed $(VENV)/lint-installed
	shellcheck .ci/run scripts/*.sh demo/*.sh packaging/*.sh fuzz/*.sh tests/frameworks/*.sh
	'$(VENV)/bin/ruff' format --check
	'$(VENV)/bin/ruff' check
	'$(VENV)/bin/mypy'

needs-%:
	@scripts/install-missing.sh $*

$(VENV)/bench-installed: bench/requirements.txt
$(VENV)/lint-installed: scripts/lint-requirements.txt
$(VENV)/frameworks-installed: tests/frameworks/requirements.txt
$(VENV)/bench-installed $(VENV)/lint-installed $(VENV)/frameworks-installed: | needs-venv
	@echo 'Installing the Python packages of $^ into $(VENV)'
	@test -x '$(VENV)/bin/pip' || python3 -m venv '$(VENV)'
	'$(VENV)/bin/pip' install --quiet --disable-pip-version-check -r $^
	@touch '$@'
