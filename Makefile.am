AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src $(DEPENDENCY_CFLAGS)
LANGUAGE_CFLAGS = -std=gnu11 -Wall -Wextra
AM_CFLAGS = $(LANGUAGE_CFLAGS) $(TUNING_CFLAGS)
ARFLAGS = cr
LDADD = libprobectl.a $(DEPENDENCY_LIBS)

bin_PROGRAMS = probectl
noinst_LIBRARIES = libprobectl.a

probectl_SOURCES =
libprobectl_a_SOURCES =
include src/base/sources.am
include src/value/sources.am
include src/arch/sources.am
include src/image/sources.am
include src/dwarf/sources.am
include src/probe/sources.am
include src/tracefs/sources.am
include src/record/sources.am
include src/output/sources.am
include src/cli/sources.am

# The page of --format html is compiled in.
PAGE = src/output/html/page
PAGE_FILES = $(PAGE)/embed $(PAGE)/page.html $(PAGE)/page.css $(PAGE)/data.js $(PAGE)/flame.js $(PAGE)/flame_model.js \
	$(PAGE)/header.js $(PAGE)/histograms.js $(PAGE)/lanes.js $(PAGE)/main.js $(PAGE)/tables.js $(PAGE)/text.js \
	$(PAGE)/timeline.js $(PAGE)/timeline_painting.js $(PAGE)/viewport.js
nodist_libprobectl_a_SOURCES = page_text.c

page_text.c: $(PAGE_FILES)
	$(AM_V_GEN)$(srcdir)/$(PAGE)/embed $(srcdir)/$(PAGE)/page.html >$@.new && mv $@.new $@

if HAS_CHECK
check_PROGRAMS = unit-tests bpf-tests
TESTS = unit-tests
endif
unit_tests_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS)
unit_tests_LDADD = $(LDADD) $(CHECK_LIBS)
unit_tests_SOURCES = \
	tests/bpf/random_program.c \
	tests/bpf/random_program.h \
	tests/unit/arena_test.c \
	tests/unit/arm64_test.c \
	tests/unit/capture.h \
	tests/unit/capture_program_test.c \
	tests/unit/config_test.c \
	tests/unit/decode_test.c \
	tests/unit/expression_test.c \
	tests/unit/intervals_test.c \
	tests/unit/json_reader_test.c \
	tests/unit/main.c \
	tests/unit/name_pattern_test.c \
	tests/unit/naming_test.c \
	tests/unit/output_test.c \
	tests/unit/pairing_test.c \
	tests/unit/recording_test.c \
	tests/unit/registry_test.c \
	tests/unit/report_test.c \
	tests/unit/search_test.c \
	tests/unit/spec_equal.h \
	tests/unit/spec_random.h \
	tests/unit/spec_test.c \
	tests/unit/thread_local_test.c \
	tests/unit/unit.h \
	tests/unit/word_index_test.c
if HAS_JUMP_ENGINE
unit_tests_SOURCES += tests/unit/stub_test.c
endif
if HOST_AARCH64
unit_tests_SOURCES += tests/unit/aarch64_detour_test.c
endif

# It needs root, so tests/system and tests/kernel run it.
bpf_tests_CFLAGS = $(unit_tests_CFLAGS)
bpf_tests_LDADD = $(unit_tests_LDADD)
bpf_tests_SOURCES = \
	tests/bpf/back_end_test.c \
	tests/bpf/random_program.c \
	tests/bpf/random_program.h \
	tests/unit/main.c

EXTRA_DIST = .ci .clang-format .clang-tidy .flake8 debian/changelog debian/control debian/rules debian/source dev doc examples man tests \
	$(PAGE_FILES)

man_MANS = probectl.1 probectl-config.5 probectl-spec.7
CLEANFILES = $(man_MANS) page_text.c
MAKE_PAGE = LOWDOWN='$(LOWDOWN)' VERSION='$(VERSION)' DOCDIR='$(docdir)/doc' $(srcdir)/man/make-page $@

$(man_MANS): man/make-page man/outline.awk Makefile

probectl.1: doc/commands.md
	$(AM_V_GEN)$(MAKE_PAGE) 'show what the functions and lines of a running program or kernel are doing' \
		$(srcdir)/doc/commands.md >$@.new && mv $@.new $@

probectl-config.5: doc/config.md
	$(AM_V_GEN)$(MAKE_PAGE) 'a file of probes for probectl' $(srcdir)/doc/config.md >$@.new && mv $@.new $@

probectl-spec.7: doc/specs.md
	$(AM_V_GEN)$(MAKE_PAGE) 'how to write a probe for probectl' $(srcdir)/doc/specs.md >$@.new && mv $@.new $@

zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = completion/_probectl
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = completion/probectl.bash

dist_doc_DATA = README.md

# Automake can distribute a whole folder, but not install one.
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(docdir)/doc' '$(DESTDIR)$(docdir)/examples'
	$(INSTALL_DATA) $(srcdir)/doc/*.md $(srcdir)/doc/*.png '$(DESTDIR)$(docdir)/doc'
	$(INSTALL_DATA) $(srcdir)/examples/* '$(DESTDIR)$(docdir)/examples'

uninstall-local:
	rm -rf '$(DESTDIR)$(docdir)/doc' '$(DESTDIR)$(docdir)/examples'

dist-hook:
	find '$(distdir)' \( -name __pycache__ -o -name .deps -o -name .dirstamp -o -name '*.o' \) -prune -exec rm -rf {} +

# For ./dev.
.PHONY: compile-flags fuzzer
compile-flags:
	@echo $(DEFS) $(AM_CPPFLAGS) $(LANGUAGE_CFLAGS) $(CHECK_CFLAGS) | sed 's/-DPACKAGE_STRING="[^"]*"//'

fuzzer: libprobectl.a probectl
	$(COMPILE) -fsanitize=fuzzer -o $(FUZZER)_fuzz $(srcdir)/tests/fuzz/$(FUZZER)_fuzz.c \
		$(srcdir)/tests/bpf/random_program.c src/cli/filter/*.o $(LDADD) $(LIBS)
