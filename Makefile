# make             build the extension for PG_CONFIG
# make install     install it there, under DESTDIR if given
# make demo        show it in a throwaway server; DATA=file loads your own pairs, PSQL=1 stays in psql
# make test        run every check; `make test-server TEST_ARGS=word` runs only the matching server tests
# make lint        run the formatters and linters
# make bench       measure; DATA='large file file:min_count' picks the data, BENCH_ARGS=--help lists the options

PG_CONFIG ?= pg_config
CARGO_TARGET_DIR ?= target
export PG_CONFIG DATA PSQL

VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" tagsim.control)
VENV := $(CARGO_TARGET_DIR)/venv

# These expand late, because pg_config may only arrive with the packages.
MAJOR = $(shell '$(PG_CONFIG)' --version | grep -oE '[0-9]+' | head -n 1)
BUILD_DIR = $(CARGO_TARGET_DIR)$(if $(filter 15,$(MAJOR)),,/pg$(MAJOR))
FILES = $(BUILD_DIR)/extension
CARGO = PGRX_PG_CONFIG_PATH="$$(command -v '$(PG_CONFIG)')" CARGO_TARGET_DIR='$(BUILD_DIR)' cargo
FEATURES = --no-default-features --features tagsim/pg$(MAJOR)

.PHONY: build install demo bench test test-core test-server test-demo lint lint-rust lint-scripts
.NOTPARALLEL:

build: needs-build
	$(CARGO) build --release --locked -p tagsim $(FEATURES)
	@rm -rf '$(FILES)' && mkdir '$(FILES)'
	@cp '$(BUILD_DIR)/release/libtagsim.so' '$(FILES)/tagsim.so'
	@cp tagsim.control $(wildcard sql/tagsim--*--*.sql) '$(FILES)'
	@cat $(sort $(wildcard sql/install/*.sql)) </dev/null >'$(FILES)/tagsim--$(VERSION).sql'

# Under sudo, cargo is missing or would leave root's files in the checkout, so install what `make` built.
install: $(if $(SUDO_USER),,$(if $(shell command -v cargo),build))
	@test -f '$(FILES)/tagsim.so' || { echo 'Nothing is built for $(PG_CONFIG) yet. Run `make` first, without sudo.' >&2; exit 1; }
	install -D -m 755 -t "$(DESTDIR)$$('$(PG_CONFIG)' --pkglibdir)" '$(FILES)/tagsim.so'
	install -D -m 644 -t "$(DESTDIR)$$('$(PG_CONFIG)' --sharedir)/extension" '$(FILES)/tagsim.control' '$(FILES)'/*.sql

demo: needs-server needs-python
	@scripts/with-cluster.sh demo/run.sh

bench: needs-server $(VENV)/bench-installed
	@scripts/with-cluster.sh '$(VENV)/bin/python' -m bench $(BENCH_ARGS) $(if $(DATA),--data $(DATA))

test: lint test-core test-server test-demo

test-core: needs-build
	$(CARGO) test --release --locked -p tagsim-core

test-server: needs-server
	scripts/with-stage.sh env $(CARGO) test --locked -p tagsim-tests -- $(TEST_ARGS)

test-demo: needs-server needs-python
	scripts/with-cluster.sh python3 -m unittest scripts/test_read_pairs.py demo/test_run.py

lint: lint-rust lint-scripts

lint-rust: needs-build needs-lint
	cargo fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets $(FEATURES) -- -D warnings

lint-scripts: needs-lint $(VENV)/bench-installed $(VENV)/lint-installed
	shellcheck .ci/run scripts/*.sh demo/*.sh
	'$(VENV)/bin/ruff' format --check
	'$(VENV)/bin/ruff' check
	'$(VENV)/bin/mypy'

needs-%:
	@scripts/install-missing.sh $*

$(VENV)/bench-installed: bench/requirements.txt
$(VENV)/lint-installed: scripts/lint-requirements.txt
$(VENV)/bench-installed $(VENV)/lint-installed: | needs-venv
	@echo 'Installing the Python packages of $^ into $(VENV)'
	@test -x '$(VENV)/bin/pip' || python3 -m venv '$(VENV)'
	'$(VENV)/bin/pip' install --quiet --disable-pip-version-check -r $^
	@touch '$@'
