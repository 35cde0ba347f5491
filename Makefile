# `make` builds build/pgsandbox. README.md lists the other targets.

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
# Debian's, which has Debian's pytest whatever comes first on PATH.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
JOBS ?= $(shell nproc)
# Outside the checkout, which `nobody`, who runs Postgres for root, may be unable to enter.
POSTGRES_STORE ?= /var/tmp/pgsandbox-postgres-$(shell id -u)
OTHER_MAJORS = $(if $(shell command -v micromamba),13 18)

LIBRARIES := libpq json-c libcrypto libseccomp libcap yaml-0.1
# Never linked: only the net worker loads it, with dlopen.
HEADERS_ONLY := libcurl
WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wold-style-definition -Wwrite-strings -Wvla -Wundef \
	-Wimplicit-fallthrough -Wno-missing-field-initializers -Wno-overlength-strings
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection \
	$(if $(filter x86_64%,$(shell $(CC) -dumpmachine)),-fcf-protection) \
	$(if $(filter aarch64%,$(shell $(CC) -dumpmachine)),-mbranch-protection=standard)

ifdef SANITIZE
HARDENING += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else
HARDENING += -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3
endif

# Lazily, since `make demo` installs what pkg-config is asked about.
SOURCE_FLAGS = -std=c11 -D_GNU_SOURCE -I. -I$(BUILD)/generated $(WARNINGS) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) $(HEADERS_ONLY)))
COMPILE = $(CC) $(SOURCE_FLAGS) $(HARDENING) $(if $(WERROR),-Werror) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(HARDENING) $(CFLAGS) -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed $(LDFLAGS)
LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -pthread -ldl

FOLDERS := ipc policy workers supervisor
SOURCES := $(sort $(shell find $(FOLDERS) -name '*.c'))
HEADERS := $(sort $(shell find $(FOLDERS) tests/unit -name '*.h'))
UNIT_SOURCES := $(wildcard tests/unit/*.c)
QUERY_FOLDERS := $(wildcard workers/*/queries)
QUERY_HEADERS := $(QUERY_FOLDERS:%=$(BUILD)/generated/%.h)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(QUERY_FOLDERS:%=$(BUILD)/generated/%.o)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
SCRIPTS := .ci/run .ci/install-packages .ci/embed-sql
SUBMAKE = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

.PHONY: all bench demo test test-sanitize test-interop test-programs lint lint-sources docs format clean
MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(BUILD)/pgsandbox

$(BUILD)/pgsandbox: $(OBJECTS)
	@echo "LINK $@"
	@$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/libraries-found:
	@$(PKG_CONFIG) --exists $(LIBRARIES) $(HEADERS_ONLY) || \
		{ echo "Missing one of: $(LIBRARIES) $(HEADERS_ONLY). On Debian, 'make demo' installs them." >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

$(BUILD)/%.o: %.c Makefile | $(BUILD)/libraries-found $(QUERY_HEADERS)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -c -o $@ $<

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c | $(BUILD)/libraries-found
	@$(COMPILE) -c -o $@ $<

$(BUILD)/generated/%.c $(BUILD)/generated/%.h: $$(wildcard %/*.sql) .ci/embed-sql
	@mkdir -p $(@D)
	@.ci/embed-sql $* $(BUILD)/generated/$*

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(filter-out %/supervisor/main.o,$(OBJECTS))
	@$(LINK) -o $@ $^ $(LIBS) $(shell $(PKG_CONFIG) --libs cmocka)

demo:
	@.ci/install-packages build
	@$(SUBMAKE) all
	$(BUILD)/pgsandbox local start
	$(BUILD)/pgsandbox smoke-test

test-programs: all $(UNIT_TESTS)

PYTEST = PGSANDBOX_TEST_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -n $(JOBS) $(PYTEST_FLAGS)

test:
	@.ci/install-packages build test
	@$(SUBMAKE) test-programs
	$(PYTEST) tests/unit tests/e2e

test-sanitize:
	@$(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitize SANITIZE=1 CFLAGS='-O1 -g'

test-interop:
	@.ci/install-packages build test interop
	@$(SUBMAKE) all tests/interop/node_modules $(OTHER_MAJORS:%=$(BUILD)/postgres/%)
	$(PYTEST) tests/interop

# A link to that major from conda-forge. Checkouts share the store, and `clean` leaves it.
$(BUILD)/postgres/%:
	@mkdir -p $(@D) && umask 022 && mkdir -p $(POSTGRES_STORE)
	@test -O $(POSTGRES_STORE) && test ! -L $(POSTGRES_STORE) || \
		{ echo "$(POSTGRES_STORE) is not your own directory. Set POSTGRES_STORE." >&2; exit 1; }
	umask 022 && prefix=$(abspath $(POSTGRES_STORE))/$* && exec 9>$$prefix.lock && flock 9 && \
	if [ ! -e $$prefix/complete ]; then \
		rm -rf $$prefix && micromamba create -q -y -p $$prefix -c conda-forge postgresql=$* 9>&- && \
		touch $$prefix/complete; \
	fi && ln -sfn $$prefix $@

BENCHMARKS := $(filter-out %/measure.py,$(wildcard tests/bench/*.py))

bench:
	@.ci/install-packages build test
	@$(SUBMAKE) all
	@status=0; for benchmark in $(BENCHMARKS); do \
		PGSANDBOX_TEST_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) $$benchmark || status=1; \
	done; exit $$status

tests/interop/node_modules: tests/interop/package-lock.json
	cd tests/interop && npm ci --ignore-scripts --no-audit --no-fund && touch node_modules

lint:
	@.ci/install-packages build test interop lint
	@$(SUBMAKE) BUILD=$(BUILD)/lint WERROR=1 test-programs lint-sources

lint-sources: all tests/interop/node_modules $(SOURCES:%.c=$(BUILD)/%.tidy) \
		$(UNIT_SOURCES:%.c=$(BUILD)/%.tidy)
	@clang-format --dry-run --Werror $(SOURCES) $(HEADERS) $(UNIT_SOURCES)
	$(PYTHON) -m flake8 tests
	shellcheck $(SCRIPTS)
	cd tests/interop && npx --no-install eslint .
	$(BUILD)/pgsandbox help --markdown | diff -u docs/reference.md -

$(BUILD)/%.tidy: %.c $(BUILD)/%.o .clang-tidy
	@echo "TIDY $<"
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) 2>$@.log || { cat $@.log >&2; exit 1; }
	@touch $@

docs: all
	$(BUILD)/pgsandbox help --markdown >docs/reference.md

format:
	@clang-format -i $(SOURCES) $(HEADERS) $(UNIT_SOURCES)

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d)
