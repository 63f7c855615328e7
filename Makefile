# Goals: all (the default), install, uninstall, examples, demo, demo-admin, test, soak, fuzz, bench, coverage, lint,
# size, dist and clean.
# With `deps` among them, the system packages that the others need are installed first.

BUILD ?= build
CFLAGS ?= -g
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
PKG_CONFIG ?= pkg-config
OBJCOPY ?= objcopy
CLANG ?= clang-22
CLANG_FORMAT ?= clang-format-22
CLANG_TIDY ?= clang-tidy-22
NODE_MODULES := tests/browser/node_modules/.package-lock.json

ifneq ($(filter deps,$(MAKECMDGOALS)),)

# What is installed is probed while a Makefile is read, so the other goals run in a second make.
GOALS := $(filter-out deps,$(MAKECMDGOALS))
deps:
	@sh .ci/deps $(or $(GOALS),all)
	@$(if $(filter test soak coverage lint lint-page,$(GOALS)),$(MAKE) -s $(NODE_MODULES))
after-deps: deps
	@$(MAKE) --no-print-directory $(GOALS)
$(GOALS): after-deps
	@:
.PHONY: deps after-deps $(GOALS)

else

VERSION := $(shell sed -n 's/^.define WPCRON_VERSION "\(.*\)"/\1/p' include/wpcron.h)
MAJOR := $(firstword $(subst ., ,$(VERSION)))

all:

sources = $(sort $(wildcard $(addsuffix /*.c,$1)))
objects = $(patsubst %.c,$(BUILD)/%.o,$1)
programs = $(patsubst %.c,$(BUILD)/%,$1)

# Parts. Each is a library with its SOURCES and the pkg-config packages that it NEEDS.

FOUND := $(shell for package in jansson cmocka sqlite3 libpq libmd libmicrohttpd libuv; do \
	$(PKG_CONFIG) --exists $$package 2>/dev/null && echo $$package; done)
missing = $(filter-out $(FOUND),$1)
libs = $(if $(strip $1),$(shell $(PKG_CONFIG) --libs $1))

SOURCES.wpcron := $(call sources,$(addprefix lib/,base store store/file calendar state ledger history hooks runner api))
NEEDS.wpcron := jansson
ABOUT.wpcron := A scheduler and job queue to embed, after WP-Cron

SOURCES.wpcron-conformance := $(call sources,lib/store/conformance)
ABOUT.wpcron-conformance := The checks that a libwpcron store must pass

SOURCES.wpcron-sqlite := $(call sources,lib/store/sql lib/store/sqlite)
NEEDS.wpcron-sqlite := sqlite3
ABOUT.wpcron-sqlite := The SQLite store for libwpcron

SOURCES.wpcron-postgres := $(call sources,lib/store/sql lib/store/postgres)
NEEDS.wpcron-postgres := libpq
ABOUT.wpcron-postgres := The PostgreSQL store for libwpcron

SERVE := $(wildcard lib/admin/web/serve*.c)
SOURCES.wpcron-admin := $(filter-out lib/admin/program/% $(SERVE),$(call sources,lib/admin lib/admin/*))
NEEDS.wpcron-admin := libmd
ABOUT.wpcron-admin := The command line, admin page and WordPress import for libwpcron

ALL_PARTS := wpcron-admin wpcron-postgres wpcron-sqlite wpcron-conformance wpcron
EXTRAS := $(foreach part,$(filter-out wpcron,$(ALL_PARTS)), \
	$(if $(SOURCES.$(part)),$(if $(call missing,$(NEEDS.$(part))),,$(part))))
PARTS := $(EXTRAS) wpcron
PROGRAM_SOURCES := $(if $(filter wpcron-admin,$(PARTS)),$(call sources,lib/admin/program))
PROGRAM := $(if $(PROGRAM_SOURCES),$(BUILD)/wpcron)
needs = $(foreach part,$1,$(NEEDS.$(part))) jansson

# Compiling

# The core must fit in 128 KiB. So it is compiled for size, with its inner loops written to be fast even so, and
# unwinds by the debugging information alone; gcc also optimizes the shared library as a whole. An -O in CFLAGS wins.
accepted = $(if $(shell $(CC) -Werror $1 -fsyntax-only -xc /dev/null 2>&1),,$1)
WHOLE := $(if $(findstring -O,$(CFLAGS)),,$(call accepted,-flto -flto-partition=one -ffat-lto-objects))
# Even at -Oz, these passes of gcc's copy code or keep more values alive than there are registers.
GROWING := inline-functions-called-once thread-jumps move-loop-invariants tree-loop-im caller-saves \
	guess-branch-probability optimize-sibling-calls tree-tail-merge tree-dominator-opts ssa-phiopt tree-scev-cprop \
	forward-propagate tree-ccp tree-pre tree-ter shrink-wrap ira-hoist-pressure ipa-sra ipa-modref ipa-vrp ipa-cp
# An initializer becomes an instruction that is slow to start, so inner loops use memset(), which must stay a call.
TUNING := -fno-builtin-memset -fno-ident $(GROWING:%=-fno-%) --param=logical-op-non-short-circuit=0
X86 := $(if $(WHOLE),$(call accepted,-malign-data=abi))
SMALL := $(or $(call accepted,-Oz),-Os) $(WHOLE) $(X86) \
	$(if $(findstring -O,$(CFLAGS)),,-fno-asynchronous-unwind-tables $(call accepted,$(TUNING)))
OPTIMIZE := -O2
$(call objects,$(SOURCES.wpcron)): OPTIMIZE := $(SMALL)

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef
FEATURES := $(if $(filter wpcron-sqlite,$(PARTS)),-DWPCRON_HAVE_SQLITE) \
	$(if $(filter wpcron-postgres,$(PARTS)),-DWPCRON_HAVE_POSTGRES) \
	$(if $(filter wpcron-admin,$(PARTS)),-DWPCRON_HAVE_ADMIN) \
	$(if $(filter libmicrohttpd,$(FOUND)),-DWPCRON_HAVE_MICROHTTPD)
LANGUAGE := $(strip -std=c23 -D_XOPEN_SOURCE=700 -Iinclude -Ilib -Itests -I$(BUILD) $(FEATURES) $(WARNINGS) -pthread \
	$(patsubst -I%,-isystem %,$(if $(FOUND),$(shell $(PKG_CONFIG) --cflags $(FOUND)))) $(CPPFLAGS))
CODE := -fPIC -fvisibility=hidden -fno-semantic-interposition -fno-plt -ffunction-sections -fdata-sections
LINK_MODE := $(if $(WHOLE),-fno-lto)
LEAN := -nostartfiles -Wl,-T,lib/core.ld,-z,nodelete,--no-eh-frame-hdr,--no-ld-generated-unwind-info \
	-Wl,--spare-dynamic-tags=1,--build-id=none,--hash-style=gnu
linkable = $(if $(shell $(CC) -shared $(LDFLAGS) $1 -xc /dev/null -o /dev/null 2>&1),,$1)
$(BUILD)/libwpcron.so: private LINK_MODE = $(SMALL) -Wl,-z,noseparate-code $(if $(X86),$(call linkable,$(LEAN)))
LINK = $(CC) $(LINK_MODE) $(CFLAGS) -pthread -Wl,--gc-sections,--as-needed $(LDFLAGS)
say = $(if $(V),,@printf '  %-4s %s\n' $1 $@;)

# Rewritten when the compiler or its flags change, so that everything is then rebuilt.
SETTINGS := $(strip $(CC) $(LANGUAGE) $(CODE) $(CFLAGS) $(LDFLAGS) $(SMALL))
ifneq ($(SETTINGS),$(shell cat $(BUILD)/settings 2>/dev/null))
.PHONY: $(BUILD)/settings
endif
IS_RECENT = $(shell printf '\043if __GNUC__ >= 16 || __clang_major__ >= 22\nyes\n\043endif\n' | $(CC) -E -P -xc -)
$(BUILD)/settings:
	$(if $(IS_RECENT),,$(error The build needs GCC 16 or clang 22, or later, and `$(CC)` is neither: name one with CC=))
	$(if $(call missing,jansson),$(error pkg-config does not find jansson: run `make deps`))
	@mkdir -p $(@D)
	@printf '%s\n' '$(subst ','\'',$(SETTINGS))' >$@

$(BUILD)/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(call say,CC) $(CC) $(LANGUAGE) $(CODE) $(OPTIMIZE) $(CFLAGS) -MMD -MP -c $< -o $@

# Libraries

.SECONDEXPANSION:

# The other parts get their own hidden copy of these helpers. The error sentence exists once, in the core.
$(BUILD)/inner/helpers.a: $(call objects,$(filter-out lib/base/error.c,$(call sources,lib/base lib/calendar)))
helpers = $(if $(filter-out wpcron,$1),$(BUILD)/inner/helpers.a)

# A part with its internal names still visible, for the program and the tests.
$(ALL_PARTS:%=$(BUILD)/inner/%.a): $(BUILD)/inner/%.a: $$(call objects,$$(SOURCES.$$*))

$(BUILD)/inner/%.a:
	@mkdir -p $(@D) && rm -f $@
	$(call say,AR) $(AR) qcs $@ $^

# One object whose internal names are local, so that they cannot clash with a host's.
$(PARTS:%=$(BUILD)/lib%.a): $(BUILD)/lib%.a: $$(call objects,$$(SOURCES.$$*)) $$(call helpers,$$*)
	@rm -f $@
	$(call say,AR) $(LD) -r $^ -o $(@:.a=.o) && $(OBJCOPY) -R '.gnu.*lto_*' --localize-hidden $(@:.a=.o) && \
		$(AR) qcs $@ $(@:.a=.o)

# A sanitizer's run time belongs to the program, which leaves its names undefined here.
SHARED := -shared -Wl,-Bsymbolic-functions,-z,relro,-z,now $(if $(findstring -fsanitize,$(CFLAGS)),,-z defs)
$(BUILD)/libwpcron.so: lib/core.ld
$(EXTRAS:%=$(BUILD)/lib%.so): $(BUILD)/libwpcron.so
$(PARTS:%=$(BUILD)/lib%.so): $(BUILD)/lib%.so: $$(call objects,$$(SOURCES.$$*)) $$(call helpers,$$*)
	$(call say,LINK) $(LINK) $(SHARED) -Wl,-soname,$(@F).$(MAJOR) $(filter %.o %.a,$^) $(filter %.so,$^) \
		$(call libs,$(call needs,$*)) -o $@
	@ln -sf $(@F) $@.$(MAJOR)

# The program loads the SQL stores and the server only on need, to start fast. It finds them by an RPATH, which unlike
# a RUNPATH also holds under a sanitizer and for the libraries that a library needs.
rpath = -Wl,--disable-new-dtags,-rpath,$1
PROGRAM_INPUTS := $(call objects,$(PROGRAM_SOURCES)) \
	$(BUILD)/inner/wpcron-admin.a $(BUILD)/inner/helpers.a $(BUILD)/libwpcron.so
LINK_PROGRAM = $(LINK) $(PROGRAM_INPUTS) $(call libs,$(call needs,wpcron-admin)) -ldl
SERVER := $(if $(call missing,libmicrohttpd),,$(BUILD)/libwpcron-serve.so.$(MAJOR))

$(SERVER): $(call objects,$(SERVE)) $(BUILD)/inner/helpers.a $(BUILD)/libwpcron-admin.so $(BUILD)/libwpcron.so
	$(call say,LINK) $(LINK) $(SHARED) $^ $(call libs,libmicrohttpd jansson) -o $@

$(BUILD)/wpcron: $(PROGRAM_INPUTS) | $(SERVER)
	$(call say,LINK) $(LINK_PROGRAM) $(call rpath,'$$ORIGIN') -o $@

all: $(PARTS:%=$(BUILD)/lib%.so) $(PARTS:%=$(BUILD)/lib%.a) $(PROGRAM)
	@$(foreach part,$(ALL_PARTS),$(if $(call missing,$(NEEDS.$(part))), \
		echo 'Skipped lib$(part): pkg-config does not find $(call missing,$(NEEDS.$(part)))';)) :
	@$(if $(call missing,libmicrohttpd),echo 'Skipped `wpcron serve`: pkg-config does not find libmicrohttpd')

# Installing

LIB := $(DESTDIR)$(LIBDIR)
COMPLETION := $(DESTDIR)$(DATADIR)/bash-completion/completions/wpcron
REFRESH_LOADER = $(if $(filter /usr/%,$(LIB)),-PATH="$$PATH:/sbin" ldconfig)
MANUAL := $(wildcard man/*.[1-8])
installed_page = "$(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $1))/$(notdir $1)"

$(PARTS:%=install-%): install-%: all
	install -d "$(LIB)/pkgconfig"
	install -m 644 $(BUILD)/lib$*.a "$(LIB)"
	install -m 644 $(BUILD)/lib$*.so "$(LIB)/lib$*.so.$(VERSION)"
	ln -sf lib$*.so.$(VERSION) "$(LIB)/lib$*.so.$(MAJOR)"
	ln -sf lib$*.so.$(MAJOR) "$(LIB)/lib$*.so"
	@printf '%s\n' 'prefix=$(PREFIX)' 'libdir=$(LIBDIR:$(PREFIX)/%=$${prefix}/%)' \
		'includedir=$(INCLUDEDIR:$(PREFIX)/%=$${prefix}/%)' '' 'Name: lib$*' 'Description: $(ABOUT.$*)' \
		'Version: $(VERSION)' 'Requires: $(if $(filter wpcron,$*),jansson,wpcron = $(VERSION))' \
		'Requires.private: $(filter-out jansson,$(NEEDS.$*))' 'Cflags: -I$${includedir}' \
		'Libs: -L$${libdir} -l$*' 'Libs.private: -pthread' | install -m 644 /dev/stdin "$(LIB)/pkgconfig/$*.pc"

install-program: all
	install -d "$(DESTDIR)$(BINDIR)"
	@umask 022 && $(LINK_PROGRAM) $(call rpath,'$(LIBDIR)') -o "$(DESTDIR)$(BINDIR)/wpcron"
	$(if $(SERVER),install -D -m 644 -t "$(LIB)" $(SERVER))
	install -D -m 644 lib/admin/program/wpcron.bash "$(COMPLETION)"

install: $(PARTS:%=install-%) $(if $(PROGRAM),install-program)
	install -D -m 644 include/wpcron.h "$(DESTDIR)$(INCLUDEDIR)/wpcron.h"
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)/wpcron" include/wpcron/*.h
	@$(foreach page,$(MANUAL),install -D -m 644 $(page) $(call installed_page,$(page)) &&) :
	$(REFRESH_LOADER)

uninstall:
	rm -f $(foreach part,$(ALL_PARTS),"$(LIB)/pkgconfig/$(part).pc" \
		$(foreach end,a so so.$(MAJOR) so.$(VERSION),"$(LIB)/lib$(part).$(end)"))
	rm -f "$(DESTDIR)$(BINDIR)/wpcron" "$(LIB)/libwpcron-serve.so.$(MAJOR)" "$(COMPLETION)"
	rm -rf "$(DESTDIR)$(INCLUDEDIR)/wpcron.h" "$(DESTDIR)$(INCLUDEDIR)/wpcron"
	@rm -f $(foreach page,$(MANUAL),$(call installed_page,$(page)))
	$(REFRESH_LOADER)

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=libwpcron-$(VERSION)/ -o $(BUILD)/libwpcron-$(VERSION).tar.gz HEAD

# Examples. One that needs more than the core names the parts and packages that it USES.

USES.http := wpcron-admin libmicrohttpd
USES.libuv := libuv
USES.multisite := wpcron-sqlite wpcron-postgres
USES.options-table := wpcron-conformance sqlite3
USES.orders := sqlite3
USES.service := wpcron-admin

EXAMPLE_NAMES := $(basename $(notdir $(call sources,examples)))
lacks = $(filter-out $(FOUND) $(PARTS),$(USES.$1))
EXAMPLES := $(foreach name,$(EXAMPLE_NAMES),$(if $(call lacks,$(name)),,$(BUILD)/examples/$(name)))
shared = $(patsubst %,$(BUILD)/lib%.so,$(filter $(PARTS),$1) wpcron)
FROM_BUILD := $(call rpath,'$(abspath $(BUILD))')

$(EXAMPLES): $(BUILD)/examples/%: $(BUILD)/examples/%.o $$(call shared,$$(USES.$$*))
	$(call say,LINK) $(LINK) $(FROM_BUILD) $^ $(call libs,$(filter $(FOUND),$(USES.$*)) jansson) -o $@

examples: $(EXAMPLES)
	@$(foreach name,$(EXAMPLE_NAMES),$(if $(call lacks,$(name)), \
		echo 'Skipped examples/$(name).c: it needs $(call lacks,$(name))';)) :

demo: $(BUILD)/examples/demo
	@rm -rf $(BUILD)/demo && $< $(BUILD)/demo

demo-admin: $(BUILD)/examples/admin_demo $(BUILD)/wpcron
	@rm -rf $(BUILD)/shop && $< $(BUILD)/shop $(BUILD)/wpcron serve --store=$(BUILD)/shop --name=shop --port=0

# Tests. Each tests/NAME.c and tests/PART/NAME.c is a program, and each tests/NAME.sh and tests/PART/NAME.sh a script.
# `make test TESTS="tests/a.c tests/b.sh"` runs only those. A program's own linker flags go in LDFLAGS.tests/NAME.

TEST_FOLDERS := tests $(EXTRAS:wpcron-%=tests/%)
# The suites that can take any store, and those of tests/sql, also run on each SQL store, as tests/STORE/with/NAME.c.
SQL_STORES := $(filter sqlite postgres,$(EXTRAS:wpcron-%=%))
ANY_STORE := $(shell grep -l run_on_every_store tests/*.c tests/sql/*.c)
with_store = $(foreach store,$1,$(ANY_STORE:tests/%=tests/$(store)/with/%))
TESTS ?= $(sort $(wildcard $(TEST_FOLDERS:%=%/*.c) $(TEST_FOLDERS:%=%/*.sh))) $(call with_store,$(SQL_STORES))
part_of = $(filter $(EXTRAS),wpcron-$(notdir $(patsubst %/,%,$(dir $1))))
test_parts = $(call part_of,$1) $(filter wpcron-conformance,$(PARTS)) wpcron
test_inputs = $(call objects,$(if $(call part_of,$1),$(call sources,$(dir $1)support))) \
	$(patsubst %,$(BUILD)/inner/%.a,support $(call test_parts,$1))
GROUPED = -Wl,--start-group $^ -Wl,--end-group

MEMORY_WRAPS := -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc
DISK_WRAPS := $(addprefix -Xlinker --wrap=,mkdir openat pread pwrite ftruncate fsync fdatasync renameat unlinkat fstat \
	fstatat fchown fchmod mmap os_boot os_rename_new os_try_lock)
LDFLAGS.tests/admin/command_memory := $(MEMORY_WRAPS),--wrap=json_loadb
LDFLAGS.tests/admin/transfer_faults := $(MEMORY_WRAPS)
LDFLAGS.tests/allocation := $(MEMORY_WRAPS)
LDFLAGS.tests/file_store_faults := $(DISK_WRAPS)
LDFLAGS.tests/leases := -Wl,--wrap=clock_monotonic_ns,--wrap=clock_wait
LDFLAGS.tests/long_documents := -Wl,--wrap=clock_sleep_ns
LDFLAGS.tests/postgres/hosts := -Wl,--wrap=os_machine
LDFLAGS.tests/every_failure := $(MEMORY_WRAPS),--wrap=free,--wrap=fsync,--wrap=fdatasync
LDFLAGS.tests/simulation := -Wl,--wrap=clock_monotonic_ns,--wrap=clock_sleep_ns,--wrap=os_random
LDFLAGS.tests/power_loss := $(DISK_WRAPS)
LDFLAGS.tests/sql/memory := $(MEMORY_WRAPS),--wrap=strdup

$(BUILD)/inner/support.a: $(call objects,$(call sources,tests/support))

$(call programs,$(call sources,$(TEST_FOLDERS))): $(BUILD)/%: $(BUILD)/%.o $$(call test_inputs,$$*)
	$(call say,LINK) $(LINK) $(GROUPED) $(LDFLAGS.$*) $(call libs,cmocka $(call needs,$(call test_parts,$*))) -lm -o $@

define link_with_store
$(call programs,$(call with_store,$1)): $(BUILD)/tests/$1/with/%: $(BUILD)/tests/%.o $(call test_inputs,tests/$1/)
	@mkdir -p $$(@D)
	$$(call say,LINK) $$(LINK) $$(GROUPED) $$(LDFLAGS.tests/$$*) $$(call libs,cmocka $(call needs,wpcron-$1)) -lm -o $$@
$(call programs,$(call with_store,$1) $(call sources,tests/$1)): $(call objects,$(call sources,tests/sql/support))
endef
$(foreach store,$(SQL_STORES),$(eval $(call link_with_store,$(store))))

test: all examples $(call programs,$(filter %.c,$(TESTS)))
	@WPCRON_BUILD=$(BUILD) CC='$(CC)' CFLAGS='$(CFLAGS)' sh tests/run $(call programs,$(TESTS))

# The browser tests' server, and their tools, which only `deps` fetches.
test: $(if $(PROGRAM),$(if $(call missing,libmicrohttpd),,$(BUILD)/tests/browser/host))

$(BUILD)/tests/browser/host: $(call objects,tests/browser/host.c $(SERVE)) $(BUILD)/inner/wpcron-admin.a \
		$(BUILD)/inner/wpcron.a
	$(call say,LINK) $(LINK) $(GROUPED) $(call libs,libmicrohttpd $(call needs,wpcron-admin)) -o $@

$(NODE_MODULES): tests/browser/package-lock.json
	@if node -e 'process.exit(parseInt(process.versions.node) < 26 ? 1 : 0)' 2>/dev/null; then \
		cd tests/browser && npm ci; else echo "Skipped the admin page's tools: they need Node.js 26 or later"; fi

# This suite asks real WordPress where that is installed. The package brings a web server, so `deps test` leaves it out.
test-wordpress:
	@$(MAKE) --no-print-directory test TESTS=tests/admin/wordpress.c

soak: export WPCRON_SOAK := 1
soak: test

# Each libFuzzer target in FUZZERS runs for FUZZ_SECONDS, in a build of its own.
FUZZERS ?= $(basename $(notdir $(call sources,tests/fuzz)))
FUZZ_SECONDS ?= 60
FUZZ_PARTS := $(filter wpcron-admin,$(PARTS)) wpcron

$(call programs,$(call sources,tests/fuzz)): $(BUILD)/%: $(BUILD)/%.o $(FUZZ_PARTS:%=$(BUILD)/inner/%.a) \
		$(call objects,$(call sources,tests/fuzz/support))
	$(call say,LINK) $(LINK) -fsanitize=fuzzer $(GROUPED) $(call libs,$(call needs,$(FUZZ_PARTS))) -o $@

fuzz:
	@$(MAKE) --no-print-directory $(FUZZERS:%=fuzz-%) BUILD=$(BUILD)/fuzz CC=$(CLANG) \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

$(FUZZERS:%=fuzz-%): fuzz-%: $(BUILD)/tests/fuzz/%
	@mkdir -p $(BUILD)/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -verbosity=0 -print_final_stats=1 -artifact_prefix=$(BUILD)/$*- \
		$(BUILD)/corpus/$* $(wildcard tests/fuzz/seeds/$*)

# Each tests/bench/NAME.c is a program that calls the shared libraries. So is each of the two long ones' folders.
BENCHES ?= $(basename $(notdir $(call sources,tests/bench)))
LONG_BENCHES := sweep wordpress
CLUSTER := $(if $(filter wpcron-postgres,$(PARTS)),$(wildcard tests/postgres/support/cluster.c))

$(BUILD)/tests/bench/postgres: $(call objects,$(call sources,tests/bench/jobs_table))
$(BUILD)/tests/bench/sweep/main: $(call objects,$(call sources,tests/bench/sweep) tests/support/option_store.c)
$(call programs,$(call sources,tests/bench) $(LONG_BENCHES:%=tests/bench/%/main.c)): $(BUILD)/%: $(BUILD)/%.o \
		$(call objects,$(call sources,tests/bench/harness tests/bench/peer) $(CLUSTER)) $(call shared,$(EXTRAS))
	$(call say,LINK) $(LINK) $(FROM_BUILD) $(filter-out %.so,$^) $(filter %.so,$^) $(call libs,$(FOUND)) -lm -o $@

bench: all examples $(BENCHES:%=$(BUILD)/tests/bench/%)
	@status=0; for name in $(BENCHES); do WPCRON_BUILD=$(BUILD) $(BUILD)/tests/bench/$$name || status=1; done; exit $$status

# mariadbd is in /usr/sbin.
$(LONG_BENCHES:%=bench-%): bench-%: $(BUILD)/tests/bench/%/main
	@PATH="$$PATH:/usr/sbin" $< $(ARGS)

coverage:
	@rm -rf $(BUILD)/coverage
	@$(MAKE) --no-print-directory test BUILD=$(BUILD)/coverage CC=gcc CFLAGS='-O0 -g --coverage -fprofile-update=atomic' \
		LDFLAGS=-Wl,--exclude-libs,libgcov.a
	@gcov --no-output --relative-only $$(find $(BUILD)/coverage/lib -name '*.gcno') | \
		awk -F '[:%]' '{ print } /^Lines executed/ { total = $$2 } END { exit total < 90 }'

# Linting. `make tidy FILES="a.c b.h"` checks only those.

FILES ?= $(shell find $(wildcard include lib examples tests) -name '*.[ch]' -not -path 'tests/abi/*' -not -path '*/node_modules/*')

format:
	@$(CLANG_FORMAT) -i $(filter %.c %.h,$(FILES))

$(BUILD)/%.tidy: %.c $(BUILD)/%.o .clang-tidy
	$(call say,TIDY) $(CLANG_TIDY) --quiet $< -- $(LANGUAGE) 2>$@.log || { cat $@.log; false; }
	@touch $@

tidy: $$(patsubst %.c,$(BUILD)/%.tidy,$$(filter %.c,$$(FILES)))
	@$(CLANG_FORMAT) --dry-run --Werror $(filter %.c %.h,$(FILES))

SCRIPTS = $(wildcard .ci/* tests/run tests/*.sh tests/*/*.sh)

NODE_BIN := tests/browser/node_modules/.bin

lint-page:
ifeq ($(wildcard $(NODE_MODULES)),)
	@echo "Skipped the admin page's linters: run \`make deps lint\`"
else
	$(NODE_BIN)/prettier --print-width 120 --check 'lib/admin/web/page/*.{js,css,html}' 'tests/browser/*.js'
	$(NODE_BIN)/eslint --config tests/browser/eslint.config.js lib/admin/web/page tests/browser/*.js
	$(NODE_BIN)/tsc --project tests/browser
endif

lint: lint-page tidy
	sh .ci/layers
	shellcheck -x $(SCRIPTS)
	@sh .ci/manual $(CC) $(LANGUAGE)

size: $(BUILD)/libwpcron.so
	@sh .ci/size $<

# Records the headers and exports that tests/abi.sh holds later versions to.
baseline: all
	rm -rf tests/abi/baseline && cp -R include tests/abi/baseline
	nm -AD --defined-only $(ALL_PARTS:%=$(BUILD)/lib%.so) | sed 's|.*/\(.*\)\.so:.* |\1 |' | LC_ALL=C sort >tests/abi/exports

clean:
	rm -rf $(BUILD)

.PHONY: all install $(PARTS:%=install-%) install-program uninstall dist examples demo demo-admin test test-wordpress \
	soak fuzz $(FUZZERS:%=fuzz-%) bench $(LONG_BENCHES:%=bench-%) coverage format tidy lint lint-page size baseline clean
.DELETE_ON_ERROR:
.SUFFIXES:
-include $(shell find $(BUILD)/lib $(BUILD)/tests $(BUILD)/examples -name '*.d' 2>/dev/null)

endif
