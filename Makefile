# make [all]      build into $(BUILD), laid out as it is installed
# make deps       install the system packages that are missing (Debian, Ubuntu)
# make demo       run the collective demos on this machine
# make docs       write docs/options.md and share/ again, from the tables of commands and options
# make test       run all the tests; also: test-unit, test-cluster, test-sanitized, test-python
#                 and, with heavy installs, those that tests/python/python.mk lists, test-bare
#                 and test-frameworks
# make lint       check the format and run the linters; `make format` applies the format
# make install    install under $(DESTDIR)$(PREFIX)
#
# V=1 shows every command. To cross-compile, see "Installing" in docs/library.md.

BUILD  ?= build
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
CFLAGS ?= -O2 -g
MPICC  ?= mpicc
OBJCOPY    ?= $(shell $(CC) -print-prog-name=objcopy)
PKG_CONFIG ?= pkg-config
# The system's Python, since that is the one that the packages install pytest for.
PYTHON     ?= /usr/bin/python3

ifneq ($(V),1)
.SILENT:
MAKEFLAGS += --no-print-directory
endif
# A line of progress, which is printed only once, and not at all under `make -s`.
IS_SILENT := $(findstring s,$(filter-out --%,$(firstword -$(MAKEFLAGS))))
progress   = $(if $(IS_SILENT)$(said_$(2)),,$(eval said_$(2) := yes)$(info $(1) $(2)))

VERSION := $(shell sed -n 's/^.define MPIBOOT_VERSION "\(.*\)"/\1/p' include/mpiboot.h)
SONAME  := libmpiboot.so.0

# Each line is a folder under lib/ and its parts. A part includes only common's, and those before it.
LAYERS_common     := base sys config hosts ssh mpirun proto bench view
LAYERS_libmpiboot := query job train loader
LAYERS_supervisor := tls core output preflight plan sweep tasks inspect sync worker leader engine

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(wildcard $(1))))
layers  = $(call objects,$(LAYERS_$(1):%=lib/$(1)/%/*.c))
LIBRARY_OBJECTS    := $(call layers,common) $(call layers,libmpiboot)
SUPERVISOR_OBJECTS := $(call layers,supervisor)
INTERNALS          := $(BUILD)/obj/internals.a

# Expanded late, so that `make deps demo` asks only once the packages are there.
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
            -Wno-missing-field-initializers -Wno-format-truncation
BASE_FLAGS = -std=c11 -D_GNU_SOURCE -Iinclude $(addprefix -iquote lib,/common /libmpiboot /supervisor /rank /) \
             $(WARNINGS) -fPIC -fvisibility=hidden -fno-lto
NEEDED     = $(BASE_FLAGS) -pthread -ffunction-sections -fdata-sections $(SANITIZE) \
             $(shell $(PKG_CONFIG) --cflags libssh2 jansson openssl)
LIBS       = $(shell $(PKG_CONFIG) --libs libssh2 jansson) -pthread -ldl
TLS_LIBS   = $(shell $(PKG_CONFIG) --libs openssl)
LINK       = $(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -Wl,--as-needed,--gc-sections

PMIX_FLAGS = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --silence-errors --cflags pmix))

HELPER_DIR := $(BUILD)/lib/mpiboot
PMIX       := $(HELPER_DIR)/mpiboot-pmix
PROGRAMS   := $(addprefix $(HELPER_DIR)/mpiboot-,supervisor keeper logs rsh demo bench)
MODULES    := $(addprefix $(HELPER_DIR)/,hostname.so one_address.so finalize.so dataloader.so \
                          collectives-openmpi.so collectives-mpich.so)
HOOK       := $(addprefix $(HELPER_DIR)/python/,sitecustomize.py dataloader.py jax_cluster.py stacks.py)
PRODUCTS   := $(BUILD)/bin/mpiboot $(BUILD)/lib/libmpiboot.so $(BUILD)/lib/libmpiboot.a \
              $(PROGRAMS) $(PMIX) $(MODULES) $(HOOK)
MAN_PAGE   := share/man/man1/mpiboot.1
COMPLETION := share/bash-completion/completions/mpiboot

.PHONY: all deps demo docs install uninstall clean prerequisites
.DELETE_ON_ERROR:
.SECONDARY:

all: $(PRODUCTS) $(BUILD)/$(MAN_PAGE) $(BUILD)/$(COMPLETION)

# Tests need more packages than the library does; they are installed only for those goals.
deps:
	@.ci/packages $(if $(filter test% lint format fuzz,$(MAKECMDGOALS)),test) \
	              $(if $(filter lint format fuzz,$(MAKECMDGOALS)),lint) \
	              $(if $(filter test-slurm,$(MAKECMDGOALS)),slurm) \
	              $(if $(filter test-bare,$(MAKECMDGOALS)),bare)

# Each line is a test, what it looks for, and the package that has it on Debian and on Fedora.
prerequisites: $(filter deps,$(MAKECMDGOALS))
	@need() { $$1 >/dev/null 2>&1 || { status=1; echo "mpiboot cannot be built without $$2;" \
	    "install $$3 (Debian, Ubuntu) or $$4 (Fedora, Amazon Linux)" >&2; }; }; status=0; \
	need 'command -v $(firstword $(CC))' 'a C compiler' 'gcc and libc6-dev' gcc; \
	need 'command -v $(PKG_CONFIG)' $(PKG_CONFIG) pkg-config pkgconf; \
	need '$(PKG_CONFIG) --exists libssh2' libssh2 libssh2-1-dev libssh2-devel; \
	need '$(PKG_CONFIG) --exists jansson' jansson libjansson-dev jansson-devel; \
	need '$(PKG_CONFIG) --exists openssl' OpenSSL libssl-dev openssl-devel; \
	[ $$status = 0 ] || [ ! -x .ci/packages ] || echo "or run: make deps" >&2; exit $$status

$(BUILD)/obj/%.o: %.c Makefile | prerequisites
	$(call progress,Compiling,$(word 1,$(subst /, ,$(<D)))/$(word 2,$(subst /, ,$(<D))))
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(NEEDED) -MMD -MP -c -o $@ $<

$(BUILD)/lib/$(SONAME): $(LIBRARY_OBJECTS) lib/libmpiboot/libmpiboot.map
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(SONAME),--version-script=lib/libmpiboot/libmpiboot.map,-z,nodelete \
	    $(if $(SANITIZE),,-z defs) -o $@ $(LIBRARY_OBJECTS) $(LIBS)

$(BUILD)/lib/libmpiboot.so: $(BUILD)/lib/$(SONAME)
	ln -sf $(SONAME) $@

# One object with its internals made local, so that they cannot clash with a program's own names.
$(BUILD)/lib/libmpiboot.a: $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -r -nostdlib -o $(BUILD)/obj/mpiboot.o $^
	$(OBJCOPY) --localize-hidden $(BUILD)/obj/mpiboot.o
	$(RM) $@ && $(AR) rcs $@ $(BUILD)/obj/mpiboot.o

$(INTERNALS): $(LIBRARY_OBJECTS) $(SUPERVISOR_OBJECTS)
	$(RM) $@ && $(AR) qcs $@ $^

$(BUILD)/bin/mpiboot: $(call objects,lib/cli/*.c) $(BUILD)/lib/libmpiboot.so
	@mkdir -p $(@D)
	$(LINK) -o $@ $(filter %.o,$^) -L$(BUILD)/lib -lmpiboot \
	    '-Wl,-rpath,$$ORIGIN/../lib$(if $(filter-out $(PREFIX)/lib,$(LIBDIR)),:$(LIBDIR))'

# Each takes only the objects that it uses, so a keeper loads nothing but libc.
$(HELPER_DIR)/mpiboot-supervisor: $(call objects,lib/supervisor/main.c)
$(HELPER_DIR)/mpiboot-rsh: $(call objects,lib/supervisor/rsh_agent.c)
$(filter %-keeper %-logs %-demo %-bench,$(PROGRAMS)): $(HELPER_DIR)/mpiboot-%: $(BUILD)/obj/lib/rank/%.o
$(PROGRAMS): $(INTERNALS)
	@mkdir -p $(@D)
	$(LINK) -o $@ $(filter %.o,$^) $(INTERNALS) $(TLS_LIBS) $(LIBS)

# Only Open MPI's ranks under the direct engine need this, so it is built only where OpenPMIx is.
PMIX_SOURCES := $(wildcard lib/pmix/*.c)
$(PMIX): $(PMIX_SOURCES) lib/pmix/helper.h $(INTERNALS)
	@mkdir -p $(@D)
	! $(PKG_CONFIG) --exists 'pmix >= 4' || $(LINK) $(CPPFLAGS) $(NEEDED) $(PMIX_FLAGS) -o $@ \
	    $(PMIX_SOURCES) $(INTERNALS) $$($(PKG_CONFIG) --libs pmix)

# The rest are loaded into other programs, so they are never built with sanitizers.
$(HELPER_DIR)/%.so: lib/rank/shim/%.c Makefile | prerequisites
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(BASE_FLAGS) $(LDFLAGS) -shared -o $@ $< -ldl -pthread

# One for each family of MPI whose compiler is here. None names a libmpi: a rank loads its own.
family_macro_openmpi := OPEN_MPI
family_macro_mpich   := MPICH_VERSION
MPI_PARTS            := session demos world
$(HELPER_DIR)/collectives-%.so: $(MPI_PARTS:%=lib/rank/collectives/%.c) $(wildcard lib/rank/collectives/*.h) \
                                lib/common/bench/world.h lib/libmpiboot/loader/module.h \
                                Makefile | prerequisites
	@mkdir -p $(@D) $(BUILD)/obj/$*
	for mpicc in $(MPICC) mpicc.$*; do \
	    $$mpicc -E -dM -include mpi.h -xc /dev/null 2>/dev/null | grep -qw $(family_macro_$*) || continue; \
	    $$mpicc $(CFLAGS) -c -xc /dev/null -o $(BUILD)/obj/$*/empty.o || exit; \
	    $(CC) $(CFLAGS) -r -nostdlib -o $(BUILD)/obj/$*/linked.o $(BUILD)/obj/$*/empty.o 2>/dev/null || \
	        { echo "$$mpicc compiles for another machine than $(CC), so it is not used" >&2; continue; }; \
	    for part in $(MPI_PARTS); do \
	        $$mpicc $(CPPFLAGS) $(CFLAGS) $(BASE_FLAGS) -c -o $(BUILD)/obj/$*/$$part.o \
	            lib/rank/collectives/$$part.c || exit; \
	    done; \
	    $(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(MPI_PARTS:%=$(BUILD)/obj/$*/%.o); exit; \
	done

$(HOOK): $(HELPER_DIR)/python/%: lib/rank/shim/%
	install -D -m 644 $< $@

$(BUILD)/share/%: share/%
	install -D -m 644 $< $@

# The manual comes from the very tables that the command runs on. The results are committed, so that
# `make all` runs nothing that it built, and can cross-compile.
TABLE_DUMP := $(BUILD)/obj/dump-tables
$(TABLE_DUMP): $(filter-out %/cli/main.o,$(call objects,tools/manual/dump.c lib/cli/*.c)) \
               $(BUILD)/lib/libmpiboot.a
	$(LINK) -o $@ $^ $(LIBS)

docs: $(TABLE_DUMP)
	$(PYTHON) -B tools/manual/generate.py $(TABLE_DUMP) .

demo: all
	$(BUILD)/bin/mpiboot demo -n 2

# The loader finds a library in /usr/local/lib only through its cache, which is root's to refresh.
REFRESH_LOADER = [ -n "$(DESTDIR)" ] || [ "$$(id -u)" != 0 ] || PATH="$$PATH:/sbin" ldconfig

install: all
	install -d "$(DESTDIR)$(PREFIX)/bin" "$(DESTDIR)$(PREFIX)/include" \
	    "$(DESTDIR)$(LIBDIR)/pkgconfig" "$(DESTDIR)$(LIBDIR)/mpiboot/python"
	install -m 755 $(BUILD)/bin/mpiboot "$(DESTDIR)$(PREFIX)/bin"
	install -m 644 include/mpiboot.h "$(DESTDIR)$(PREFIX)/include"
	install -m 644 $(BUILD)/lib/$(SONAME) $(BUILD)/lib/libmpiboot.a "$(DESTDIR)$(LIBDIR)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libmpiboot.so"
	install -m 755 $(PROGRAMS) "$(DESTDIR)$(LIBDIR)/mpiboot"
	[ ! -e $(PMIX) ] || install -m 755 $(PMIX) "$(DESTDIR)$(LIBDIR)/mpiboot"
	install -m 644 $(HELPER_DIR)/*.so "$(DESTDIR)$(LIBDIR)/mpiboot"
	install -m 644 $(HOOK) "$(DESTDIR)$(LIBDIR)/mpiboot/python"
	install -D -m 644 $(BUILD)/$(MAN_PAGE) "$(DESTDIR)$(PREFIX)/$(MAN_PAGE)"
	install -D -m 644 $(BUILD)/$(COMPLETION) "$(DESTDIR)$(PREFIX)/$(COMPLETION)"
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR:$(PREFIX)/%=$${prefix}/%)|' \
	    -e 's|@VERSION@|$(VERSION)|' \
	    pkgconfig/mpiboot.pc.in > "$(DESTDIR)$(LIBDIR)/pkgconfig/mpiboot.pc"
	-$(REFRESH_LOADER)
	$(if $(IS_SILENT),,@echo "Installed under $(DESTDIR)$(PREFIX)")

uninstall:
	$(RM) "$(DESTDIR)$(PREFIX)/bin/mpiboot" "$(DESTDIR)$(PREFIX)/include/mpiboot.h" \
	    "$(DESTDIR)$(LIBDIR)"/libmpiboot.* "$(DESTDIR)$(LIBDIR)/pkgconfig/mpiboot.pc"
	$(RM) "$(DESTDIR)$(PREFIX)/$(MAN_PAGE)" "$(DESTDIR)$(PREFIX)/$(COMPLETION)"
	$(RM) -r "$(DESTDIR)$(LIBDIR)/mpiboot"
	-$(REFRESH_LOADER)

clean:
	$(RM) -r $(BUILD)

-include tests/tests.mk $(wildcard tests/*/*.mk)
-include $(wildcard $(BUILD)/obj/*/*/*.d $(BUILD)/obj/*/*/*/*.d)
