# `make` builds build/pgsandbox. docs/internals/contributing.md lists the other targets.

BUILD ?= build
CFLAGS ?= -O2 -g
PREFIX ?= /usr/local
# Where `pgsandbox upgrade` and the installer look for releases, unless they are told.
RELEASE_URL =
# The package manager that owns the executable, such as apt. Never from the environment, where
# makepkg keeps a person's name in it.
PACKAGER =
# Takes the executable and all that depends on those two, so that packages share the other objects.
OUT = $(BUILD)
PKG_CONFIG ?= pkg-config
# Debian's, which has Debian's pytest whatever comes first on PATH.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
JOBS ?= $(shell nproc)
# Outside the checkout, which `nobody`, who runs Postgres for root, may be unable to enter.
POSTGRES_STORE ?= /var/tmp/pgsandbox-postgres-$(shell id -u)
# Other majors, one with pgvector, and the Node that the MCP conformance suite needs.
FROM_CONDA = $(if $(shell command -v micromamba),postgres/13 postgres/17 postgres/18 pgvector/18 node/22)
# The commit of the last release.
RELEASED := 1a2901a

LIBRARIES := json-c libcrypto libseccomp libcap yaml-0.1 zlib
# Never linked: only the processes that need them load them, with dlopen.
HEADERS_ONLY := libpq libcurl libmicrohttpd
WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wold-style-definition -Wwrite-strings -Wvla -Wundef \
	-Wimplicit-fallthrough -Wno-missing-field-initializers -Wno-overlength-strings
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection \
	$(if $(filter x86_64%,$(shell $(CC) -dumpmachine)),-fcf-protection) \
	$(if $(filter aarch64%,$(shell $(CC) -dumpmachine)),-mbranch-protection=standard)

# A list for -fsanitize=.
ifdef SANITIZE
HARDENING += -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
else
HARDENING += -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3
endif

# Lazily, since `make demo` installs what pkg-config is asked about.
SOURCE_FLAGS = -std=c11 -D_GNU_SOURCE -I. -I$(BUILD)/generated $(WARNINGS) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) $(HEADERS_ONLY)))
COMPILE = $(CC) $(SOURCE_FLAGS) $(HARDENING) $(if $(WERROR),-Werror) $(CPPFLAGS) $(CFLAGS) -MMD -MP \
	-ffile-prefix-map="$$PWD"=.
LINK = $(CC) $(HARDENING) $(CFLAGS) -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed $(LDFLAGS)
LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -pthread -ldl

FOLDERS := ipc policy workers supervisor
SOURCES := $(sort $(shell find $(FOLDERS) -name '*.c'))
HEADERS := $(sort $(shell find $(FOLDERS) tests/unit tests/fuzz -name '*.h'))
UNIT_SOURCES := $(wildcard tests/unit/*.c)
FUZZ_SOURCES := $(wildcard tests/fuzz/*.c)
QUERY_FOLDERS := $(sort $(shell find workers -name queries))
QUERY_HEADERS := $(QUERY_FOLDERS:%=$(BUILD)/generated/%.h)
# The sources that test for RELEASE_URL's or PACKAGER's macro: all of them, if a header does.
testing_settings = $(shell grep -lE '^\W*(if|elif|define).*PGSANDBOX_(DEFAULT_RELEASE_URL|PACKAGER)' $1)
SETTINGS_SOURCES := $(if $(call testing_settings,$(HEADERS)),$(SOURCES),$(call testing_settings,$(SOURCES)))
SETTINGS_OBJECTS := $(SETTINGS_SOURCES:%.c=$(OUT)/%.o)
OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out $(SETTINGS_SOURCES),$(SOURCES))) \
	$(SETTINGS_OBJECTS) $(QUERY_FOLDERS:%=$(BUILD)/generated/%.o)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
SCRIPTS := .ci/run .ci/install-packages .ci/embed-sql .ci/check-verbs tests/fuzz/run $(wildcard .packaging/*)
SUBMAKE = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

.PHONY: all bench demo test test-newest test-sanitize test-threads test-interop test-programs
.PHONY: lint lint-sources docs format clean
.PHONY: install uninstall dist deb test-packages always soak fuzz fuzz-brief fuzz-programs
MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(OUT)/pgsandbox

$(OUT)/pgsandbox: $(OBJECTS)
	@.ci/check-verbs
	@mkdir -p $(@D)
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

$(SETTINGS_OBJECTS): $(OUT)/%.o: %.c Makefile $(OUT)/settings.h | $(BUILD)/libraries-found $(QUERY_HEADERS)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -include $(OUT)/settings.h -c -o $@ $<

export RELEASE_URL PACKAGER
$(OUT)/settings.h: always
	@.packaging/settings $@

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c | $(BUILD)/libraries-found
	@$(COMPILE) -c -o $@ $<

$(BUILD)/generated/%.c $(BUILD)/generated/%.h: % $$(wildcard %/*.sql) .ci/embed-sql
	@mkdir -p $(@D)
	@.ci/embed-sql $* $(BUILD)/generated/$*

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(filter-out %/supervisor/main.o,$(OBJECTS))
	@$(LINK) -o $@ $^ $(LIBS) $(shell $(PKG_CONFIG) --libs cmocka)

$(BUILD)/tests/unit/raw_front: $(BUILD)/tests/unit/raw_front.o $(filter-out %/front/main.o,$(OBJECTS))
	@$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/tests/unit/old_kernel: $(BUILD)/tests/unit/old_kernel.o $(filter-out %/landlock_abi.o,$(OBJECTS))
	@$(LINK) -o $@ $^ $(LIBS)

# Not every shell expands the tilde of PREFIX=~/.local.
ROOT = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))
MANUAL := share/man/man1/pgsandbox.1
FOR_BASH := share/bash-completion/completions/pgsandbox
FOR_ZSH := share/zsh/site-functions/_pgsandbox
FOR_FISH := share/fish/vendor_completions.d/pgsandbox.fish
install_output = text=$$($(OUT)/pgsandbox $1) && \
	printf '%s\n' "$$text" | install -D -m 644 /dev/stdin "$(ROOT)/$2"

install: all
	install -D -m 755 $(OUT)/pgsandbox "$(ROOT)/bin/pgsandbox"
	@$(call install_output,help --man,$(MANUAL))
	@$(call install_output,completion bash,$(FOR_BASH))
	@$(call install_output,completion zsh,$(FOR_ZSH))
	@$(call install_output,completion fish,$(FOR_FISH))

uninstall:
	rm -f $(foreach file,bin/pgsandbox $(MANUAL) $(FOR_BASH) $(FOR_ZSH) $(FOR_FISH),"$(ROOT)/$(file)")

SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || stat -c %Y Makefile)
PACK = SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) \
	VERSION=$(shell sed -n 's/.*define PGSANDBOX_VERSION "\(.*\)"/\1/p' ipc/base/base.h)
STAGE = $(SUBMAKE) install OUT=$(BUILD)/for-$@ DESTDIR=$(BUILD)/for-$@/tree

# They wait for `all`, so that two makes never write one object.
dist: all
	@rm -rf $(BUILD)/for-$@/tree
	+@$(STAGE) PREFIX= PACKAGER=
	@$(PACK) .packaging/dist $(BUILD)/for-$@/tree $(BUILD)/dist

deb: all
	@rm -rf $(BUILD)/for-$@/tree $(BUILD)/pgsandbox_*.deb
	+@$(STAGE) PREFIX=/usr PACKAGER=apt
	@$(PACK) .packaging/deb $(BUILD)/for-$@/tree $(BUILD)

demo:
	@.ci/install-packages build
	@$(SUBMAKE) all
	$(BUILD)/pgsandbox local start
	$(BUILD)/pgsandbox smoke-test

test-programs: all $(UNIT_TESTS)

PYTEST = PGSANDBOX_TEST_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -n $(TEST_JOBS)
# More than there are cores, since tests also wait.
TEST_JOBS ?= $(shell echo $$(($(JOBS) + 3)))
# Without its cache, each of those processes would spend seconds on rewriting the assertions.
unexport PYTHONDONTWRITEBYTECODE

# TESTS=tests/e2e/sql runs one folder or file. ALL=1 adds the slow tests and all of each sampled
# table; SEED picks another sample. A file's tests stay in one process, to share their clusters.
TESTS = tests/unit tests/e2e
test:
	@.ci/install-packages build test
	@$(SUBMAKE) test-programs
	$(PYTEST) --dist loadfile $(if $(ALL),,-m 'not slow') $(PYTEST_FLAGS) $(TESTS)

# The same on the newest major, which Debian may lack.
test-newest: $(BUILD)/postgres/18
	@PGSANDBOX_POSTGRES_BIN_DIR=$(realpath $<)/bin $(MAKE) --no-print-directory test

test-sanitize:
	@$(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitize SANITIZE=address,undefined \
		CFLAGS='-O1 -g'

# Only the front has threads, so these are the tests that keep several of its calls in flight.
test-threads: TESTS = $(addprefix tests/e2e/,mcp/test_mcp.py mcp/test_http.py mcp/test_http_load.py \
	mcp/test_background.py mcp/test_observe.py mcp/test_unread_stderr.py sql/test_kept_sessions.py \
	sandboxes/test_crowd.py sources/test_writes.py)
test-threads:
	@$(MAKE) --no-print-directory test BUILD=$(BUILD)/threads SANITIZE=thread CFLAGS='-O1 -g' \
		TESTS='$(TESTS)' ALL=1

# PART=N runs a quarter of each table. The longest files come first, so that no core is left
# waiting for one at the end.
test-interop:
	@.ci/install-packages build test interop
	@$(SUBMAKE) test-programs tests/interop/node_modules $(FROM_CONDA:%=$(BUILD)/%) \
		tests/interop/agents/node_modules $(BUILD)/released/build/pgsandbox
	$(PYTEST) --dist loadfile -m 'slow or sampled' $(PYTEST_FLAGS) tests/interop tests/e2e

test-packages:
	@.ci/install-packages build test packages
	@$(SUBMAKE) dist deb
	$(PYTEST) $(PYTEST_FLAGS) tests/packages

# A link to package $1 from conda-forge, kept as $2. Checkouts share the store, and `clean` leaves it.
define link_from_conda
	@mkdir -p $(@D) && umask 022 && mkdir -p $(POSTGRES_STORE)
	@test -O $(POSTGRES_STORE) && test ! -L $(POSTGRES_STORE) || \
		{ echo "$(POSTGRES_STORE) is not your own directory. Set POSTGRES_STORE." >&2; exit 1; }
	umask 022 && prefix=$(abspath $(POSTGRES_STORE))/$2 && exec 9>$$prefix.lock && flock 9 && \
	if [ ! -e $$prefix/complete ]; then \
		rm -rf $$prefix && micromamba create -q -y -p $$prefix -c conda-forge $1 9>&- && \
		touch $$prefix/complete; \
	fi && ln -sfn $$prefix $@
endef

$(BUILD)/postgres/%:
	$(call link_from_conda,postgresql=$*,$*)

$(BUILD)/pgvector/%:
	$(call link_from_conda,postgresql=$* pgvector,pgvector-$*)

$(BUILD)/node/%:
	$(call link_from_conda,nodejs=$*,node-$*)

# The last release, built from history, for the tests of what it stored. Without history they skip.
$(BUILD)/released/build/pgsandbox:
	@rm -rf $(BUILD)/released && mkdir -p $(BUILD)/released
	@if git cat-file -e $(RELEASED) 2>/dev/null; then \
		git archive $(RELEASED) | tar -xC $(BUILD)/released && \
		$(SUBMAKE) -s -C $(BUILD)/released BUILD=build CFLAGS=-O0 >/dev/null; \
	fi

# ROWS='select spawn' runs only those. BENCH_FLAGS may be --markdown, or --help for the rows.
bench:
	@.ci/install-packages build test bench
	@$(SUBMAKE) all tests/bench/node_modules $(BUILD)/released/build/pgsandbox
	@PGSANDBOX_TEST_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) tests/bench/run.py $(BENCH_FLAGS) $(ROWS)

# SEED repeats a run's choices. KILLS and CALLS are the lengths of its two parts; 0 skips one.
soak:
	@.ci/install-packages build test
	@$(SUBMAKE) all
	PGSANDBOX_TEST_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -m soak \
		$(SEED:%=--seed %) $(KILLS:%=--kills %) $(CALLS:%=--calls %)

tests/%/node_modules: tests/%/package-lock.json
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund && touch node_modules

FUZZ_TARGETS ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(filter %_fuzz.c,$(FUZZ_SOURCES)))
FUZZ_SECONDS ?= 60
FUZZ_RUNS ?= 10000
FUZZ_CC ?= clang
# The linker takes from these only what a target reaches. Targets link libpq, and do not load it.
FUZZED := $(filter-out %_fuzz.c %/main.c %/libpq.c %/strerror.c,$(FUZZ_SOURCES) $(SOURCES)) \
	$(QUERY_FOLDERS:%=generated/%.c)

fuzz: FUZZ_LIMIT = seconds $(FUZZ_SECONDS)
fuzz-brief: FUZZ_LIMIT = runs $(FUZZ_RUNS)
fuzz fuzz-brief:
	@.ci/install-packages build fuzz
	+@$(SUBMAKE) fuzz-programs BUILD=$(BUILD)/fuzz CC=$(FUZZ_CC) SANITIZE=address,undefined \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link -ffunction-sections -fdata-sections'
	@tests/fuzz/run $(BUILD)/fuzz $(FUZZ_LIMIT) $(FUZZ_TARGETS)

fuzz-programs: $(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz/%_fuzz)

$(BUILD)/fuzzed.a: $(FUZZED:%.c=$(BUILD)/%.o)
	@rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/tests/fuzz/%_fuzz: $(BUILD)/tests/fuzz/%_fuzz.o $(BUILD)/fuzzed.a
	@echo "LINK $@"
	@$(LINK) -fsanitize=fuzzer -Wl,--gc-sections,-z,start-stop-gc,--wrap=die -o $@ $^ $(LIBS) \
		$(shell $(PKG_CONFIG) --libs libpq)

# Apart, since make would not compile again an object that was built without -Werror.
LINT_BUILD = $(BUILD)/lint
lint:
	@.ci/install-packages build test interop lint
	@$(SUBMAKE) BUILD=$(LINT_BUILD) WERROR=1 test-programs lint-sources

lint-sources: all tests/interop/node_modules $(SOURCES:%.c=$(BUILD)/%.tidy) \
		$(UNIT_SOURCES:%.c=$(BUILD)/%.tidy) $(FUZZ_SOURCES:%.c=$(BUILD)/%.tidy)
	@clang-format --dry-run --Werror $(SOURCES) $(HEADERS) $(UNIT_SOURCES) $(FUZZ_SOURCES)
	$(PYTHON) -m flake8 tests
	shellcheck $(SCRIPTS)
	cd tests/interop && npx --no-install eslint .
	$(BUILD)/pgsandbox help --markdown | diff -u docs/reference/tools.md -

# The analyzer spends most of its time in the few functions that have too many paths to finish.
# This bounds its steps for one function, to a third of its default.
TIDY_FLAGS = -Xclang -analyzer-config -Xclang max-nodes=75000
$(BUILD)/%.tidy: %.c $(BUILD)/%.o .clang-tidy
	@echo "TIDY $<"
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) $(TIDY_FLAGS) 2>$@.log || { cat $@.log >&2; exit 1; }
	@touch $@

docs: all
	$(BUILD)/pgsandbox help --markdown >docs/reference/tools.md

format:
	@clang-format -i $(SOURCES) $(HEADERS) $(UNIT_SOURCES) $(FUZZ_SOURCES)

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d) $(FUZZ_SOURCES:%.c=$(BUILD)/%.d)
