AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src $(DEPENDENCY_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra
ARFLAGS = cr
LDADD = libprobectl.a $(DEPENDENCY_LIBS)

bin_PROGRAMS = probectl
noinst_LIBRARIES = libprobectl.a

probectl_SOURCES = \
	src/cli/add.c \
	src/cli/cli.h \
	src/cli/complete.c \
	src/cli/del.c \
	src/cli/diagnostics.c \
	src/cli/diagnostics.h \
	src/cli/doctor.c \
	src/cli/doctor_checks.c \
	src/cli/doctor_checks.h \
	src/cli/funcs.c \
	src/cli/inspection.c \
	src/cli/inspection.h \
	src/cli/lines.c \
	src/cli/list.c \
	src/cli/main.c \
	src/cli/options.c \
	src/cli/options.h \
	src/cli/output_file.c \
	src/cli/output_file.h \
	src/cli/perf_options.c \
	src/cli/perf_options.h \
	src/cli/probe.c \
	src/cli/progress.c \
	src/cli/progress.h \
	src/cli/quantities.c \
	src/cli/record.c \
	src/cli/record_options.c \
	src/cli/record_options.h \
	src/cli/replay.c \
	src/cli/replay.h \
	src/cli/report.c \
	src/cli/script.c \
	src/cli/vars.c

libprobectl_a_SOURCES = \
	src/arch/arch.c \
	src/arch/arch.h \
	src/arch/live.h \
	src/arch/x86/convention.c \
	src/arch/x86/decode.c \
	src/arch/x86/detour.c \
	src/arch/x86/detour.h \
	src/arch/x86/live.c \
	src/arch/x86/prologue.c \
	src/arch/x86/regs/regs.c \
	src/arch/x86/regs/regs.h \
	src/arch/x86/sdt_operand.c \
	src/arch/x86/x86.c \
	src/arch/x86/x86.h \
	src/base/arena.c \
	src/base/arena.h \
	src/base/buf.c \
	src/base/buf.h \
	src/base/error.c \
	src/base/error.h \
	src/base/file.c \
	src/base/file.h \
	src/base/notebook.c \
	src/base/notebook.h \
	src/base/proc.c \
	src/base/proc.h \
	src/base/search.c \
	src/base/search.h \
	src/base/text.c \
	src/base/text.h \
	src/base/util.c \
	src/base/util.h \
	src/dwarf/anchor.c \
	src/dwarf/anchor.h \
	src/dwarf/base_types.c \
	src/dwarf/base_types.h \
	src/dwarf/bindings.c \
	src/dwarf/bindings.h \
	src/dwarf/call_value.c \
	src/dwarf/call_value.h \
	src/dwarf/calls.c \
	src/dwarf/calls.h \
	src/dwarf/cfi.c \
	src/dwarf/cfi.h \
	src/dwarf/code.c \
	src/dwarf/code.h \
	src/dwarf/cursor.h \
	src/dwarf/debug_info.c \
	src/dwarf/debug_info.h \
	src/dwarf/definitions.c \
	src/dwarf/definitions.h \
	src/dwarf/die.c \
	src/dwarf/die.h \
	src/dwarf/expression.c \
	src/dwarf/expression.h \
	src/dwarf/flow.c \
	src/dwarf/flow.h \
	src/dwarf/folding.c \
	src/dwarf/folding.h \
	src/dwarf/forgotten_loads.c \
	src/dwarf/forgotten_loads.h \
	src/dwarf/frame.c \
	src/dwarf/frame.h \
	src/dwarf/frame_slots.c \
	src/dwarf/frame_slots.h \
	src/dwarf/functions.c \
	src/dwarf/functions.h \
	src/dwarf/global_variable.c \
	src/dwarf/global_variable.h \
	src/dwarf/globals.c \
	src/dwarf/globals.h \
	src/dwarf/indirect_jumps.c \
	src/dwarf/indirect_jumps.h \
	src/dwarf/line_program.c \
	src/dwarf/line_program.h \
	src/dwarf/locate.c \
	src/dwarf/locate.h \
	src/dwarf/lost_calls.c \
	src/dwarf/lost_calls.h \
	src/dwarf/marker.c \
	src/dwarf/marker.h \
	src/dwarf/moved_assignments.c \
	src/dwarf/moved_assignments.h \
	src/dwarf/name_lookup.c \
	src/dwarf/name_lookup.h \
	src/dwarf/name_pattern.c \
	src/dwarf/name_pattern.h \
	src/dwarf/overwritten.c \
	src/dwarf/overwritten.h \
	src/dwarf/parameter.c \
	src/dwarf/parameter.h \
	src/dwarf/plausible.c \
	src/dwarf/plausible.h \
	src/dwarf/point.c \
	src/dwarf/point.h \
	src/dwarf/recursion.c \
	src/dwarf/recursion.h \
	src/dwarf/reordering.c \
	src/dwarf/reordering.h \
	src/dwarf/result.c \
	src/dwarf/result.h \
	src/dwarf/routine.c \
	src/dwarf/routine.h \
	src/dwarf/rows.c \
	src/dwarf/rows.h \
	src/dwarf/scope.c \
	src/dwarf/scope.h \
	src/dwarf/source_text.c \
	src/dwarf/source_text.h \
	src/dwarf/split_file.c \
	src/dwarf/split_file.h \
	src/dwarf/stale.c \
	src/dwarf/stale.h \
	src/dwarf/static_storage.c \
	src/dwarf/static_storage.h \
	src/dwarf/type_body.c \
	src/dwarf/type_body.h \
	src/dwarf/typed_value.c \
	src/dwarf/typed_value.h \
	src/dwarf/types.c \
	src/dwarf/types.h \
	src/dwarf/understood.c \
	src/dwarf/understood.h \
	src/dwarf/unit_filter.c \
	src/dwarf/unit_filter.h \
	src/dwarf/untracked.c \
	src/dwarf/untracked.h \
	src/dwarf/variable.c \
	src/dwarf/variable.h \
	src/dwarf/views.c \
	src/dwarf/views.h \
	src/dwarf/width.c \
	src/dwarf/width.h \
	src/dwarf/wrappers.c \
	src/dwarf/wrappers.h \
	src/image/address_map.c \
	src/image/address_map.h \
	src/image/btf.c \
	src/image/btf.h \
	src/image/changes.c \
	src/image/changes.h \
	src/image/compressed.c \
	src/image/compressed.h \
	src/image/debug_file.c \
	src/image/debug_file.h \
	src/image/debuginfod_client.c \
	src/image/debuginfod_client.h \
	src/image/image.c \
	src/image/image.h \
	src/image/kallsyms.c \
	src/image/kallsyms.h \
	src/image/kernel.c \
	src/image/kernel.h \
	src/image/libraries.c \
	src/image/libraries.h \
	src/image/loaded.c \
	src/image/loaded.h \
	src/image/loader.c \
	src/image/loader.h \
	src/image/module.c \
	src/image/relocations.c \
	src/image/sdt.c \
	src/image/sdt.h \
	src/image/source.c \
	src/image/source.h \
	src/image/symbols.c \
	src/image/symbols.h \
	src/image/text_relocations.c \
	src/image/text_relocations.h \
	src/image/unwind_bounds.c \
	src/output/decode_body.c \
	src/output/decode_head.c \
	src/output/decode_site.c \
	src/output/decoder.c \
	src/output/decoder.h \
	src/output/folded_sink.c \
	src/output/format.c \
	src/output/format.h \
	src/output/histogram.c \
	src/output/histogram.h \
	src/output/histogram_write.c \
	src/output/json_sink.c \
	src/output/json_value.c \
	src/output/json_value.h \
	src/output/key.c \
	src/output/key.h \
	src/output/line_source.c \
	src/output/line_source.h \
	src/output/nesting.c \
	src/output/nesting.h \
	src/output/output.c \
	src/output/output.h \
	src/output/perfetto_sink.c \
	src/output/recording.c \
	src/output/recording.h \
	src/output/report_sink.c \
	src/output/schema.c \
	src/output/schema.h \
	src/output/sinks.h \
	src/output/stream.c \
	src/output/table.c \
	src/output/table.h \
	src/output/tally.c \
	src/output/tally.h \
	src/output/text_sink.c \
	src/output/wrong_file.c \
	src/output/wrong_file.h \
	src/probe/advice.c \
	src/probe/advice.h \
	src/probe/comparison.c \
	src/probe/comparison.h \
	src/probe/condition.c \
	src/probe/condition.h \
	src/probe/config.c \
	src/probe/config.h \
	src/probe/config_decode.c \
	src/probe/config_parts.h \
	src/probe/config_print.c \
	src/probe/config_section.c \
	src/probe/fetch.c \
	src/probe/fetch.h \
	src/probe/fields.c \
	src/probe/fields.h \
	src/probe/formats.c \
	src/probe/lasting.c \
	src/probe/lasting.h \
	src/probe/lasting_fields.c \
	src/probe/lower.c \
	src/probe/lower.h \
	src/probe/name_filter.c \
	src/probe/name_filter.h \
	src/probe/names.c \
	src/probe/names.h \
	src/probe/padding.c \
	src/probe/padding.h \
	src/probe/place_lines.c \
	src/probe/place_lines.h \
	src/probe/placement.c \
	src/probe/places.c \
	src/probe/places.h \
	src/probe/plan.c \
	src/probe/plan.h \
	src/probe/report.c \
	src/probe/report.h \
	src/probe/resolve.c \
	src/probe/returns.c \
	src/probe/sites.c \
	src/probe/sites.h \
	src/probe/spec.c \
	src/probe/spec.h \
	src/probe/spec_cast.c \
	src/probe/spec_format.c \
	src/probe/spec_leaf.c \
	src/probe/spec_name.c \
	src/probe/spec_number.c \
	src/probe/spec_parts.h \
	src/probe/spec_place.c \
	src/probe/spec_print.c \
	src/probe/spec_scan.c \
	src/probe/spec_scan.h \
	src/probe/spec_term.c \
	src/probe/survey_functions.c \
	src/probe/survey_functions.h \
	src/probe/survey_lines.c \
	src/probe/survey_lines.h \
	src/probe/survey_variables.c \
	src/probe/survey_variables.h \
	src/probe/target.c \
	src/probe/target.h \
	src/probe/terms.c \
	src/probe/terms.h \
	src/record/calls.c \
	src/record/calls.h \
	src/record/command.c \
	src/record/command.h \
	src/record/engine.h \
	src/record/engine_choice.c \
	src/record/engine_choice.h \
	src/record/huge_pages.c \
	src/record/huge_pages.h \
	src/record/kernel/attach.c \
	src/record/kernel/clock.c \
	src/record/kernel/definitions.c \
	src/record/kernel/family.c \
	src/record/kernel/kernel_engine.c \
	src/record/kernel/kernel_engine.h \
	src/record/kernel/kernel_naming.c \
	src/record/kernel/records.c \
	src/record/kernel/rings.c \
	src/record/kernel/rings.h \
	src/record/kernel/sources.c \
	src/record/kernel/targets.c \
	src/record/kernel/tracepoint.c \
	src/record/kernel/tracepoint.h \
	src/record/kernel/zeros.c \
	src/record/naming.c \
	src/record/naming.h \
	src/record/pairing.c \
	src/record/presence/files.c \
	src/record/presence/look.c \
	src/record/presence/look.h \
	src/record/presence/presence.c \
	src/record/presence/presence.h \
	src/record/processes.c \
	src/record/processes.h \
	src/record/ptrace/attach.c \
	src/record/ptrace/copies.c \
	src/record/ptrace/delivery.c \
	src/record/ptrace/family.c \
	src/record/ptrace/files.c \
	src/record/ptrace/hit.c \
	src/record/ptrace/hold.c \
	src/record/ptrace/inject.c \
	src/record/ptrace/leave.c \
	src/record/ptrace/memory.c \
	src/record/ptrace/mend.c \
	src/record/ptrace/placement.c \
	src/record/ptrace/ptrace_engine.c \
	src/record/ptrace/rescue.c \
	src/record/ptrace/space.c \
	src/record/ptrace/stops.c \
	src/record/ptrace/supervisor.c \
	src/record/ptrace/supervisor.h \
	src/record/ptrace/tasks.c \
	src/record/ptrace/tls.c \
	src/record/ptrace/tracer.h \
	src/record/run.c \
	src/record/run.h \
	src/record/run_images.c \
	src/record/run_notes.c \
	src/record/run_notes.h \
	src/record/session.c \
	src/record/session.h \
	src/record/signals.c \
	src/record/signals.h \
	src/record/unwind.c \
	src/record/unwind.h \
	src/tracefs/changes.c \
	src/tracefs/changes.h \
	src/tracefs/perf_event.c \
	src/tracefs/perf_event.h \
	src/tracefs/refusal.c \
	src/tracefs/refusal.h \
	src/tracefs/registry.c \
	src/tracefs/registry.h \
	src/tracefs/registry_file.c \
	src/tracefs/run_group.c \
	src/tracefs/run_group.h \
	src/tracefs/tracefs.c \
	src/tracefs/tracefs.h \
	src/value/evaluate.c \
	src/value/evaluate.h \
	src/value/expr.c \
	src/value/expr.h \
	src/value/hit.h \
	src/value/language.h \
	src/value/location.c \
	src/value/location.h \
	src/value/object.c \
	src/value/operation.c \
	src/value/reading.c \
	src/value/reading.h \
	src/value/sequence.c \
	src/value/sequence.h \
	src/value/type.c \
	src/value/type.h \
	src/value/value.c \
	src/value/value.h

if HAS_CHECK
check_PROGRAMS = unit-tests
TESTS = unit-tests
endif
unit_tests_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS)
unit_tests_LDADD = $(LDADD) $(CHECK_LIBS)
unit_tests_SOURCES = \
	tests/unit/arena_test.c \
	tests/unit/capture.h \
	tests/unit/config_test.c \
	tests/unit/decode_test.c \
	tests/unit/expression_test.c \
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
	tests/unit/unit.h

EXTRA_DIST = .ci .clang-format .clang-tidy .flake8 debian/changelog debian/control debian/rules debian/source dev doc examples tests

dist_man_MANS = man/probectl.1 man/probectl-config.5 man/probectl-spec.7

zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = completion/_probectl
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = completion/probectl.bash

# Automake can distribute a whole folder, but not install one.
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(docdir)/doc'
	$(INSTALL_DATA) $(srcdir)/doc/*.md '$(DESTDIR)$(docdir)/doc'

uninstall-local:
	rm -rf '$(DESTDIR)$(docdir)/doc'

dist-hook:
	find '$(distdir)' \( -name __pycache__ -o -name .deps -o -name .dirstamp -o -name '*.o' \) -prune -exec rm -rf {} +

# For ./dev.
.PHONY: compile-flags fuzzer
compile-flags:
	@echo $(DEFS) $(AM_CPPFLAGS) $(AM_CFLAGS) $(CHECK_CFLAGS) | sed 's/-DPACKAGE_STRING="[^"]*"//'

fuzzer: libprobectl.a
	$(COMPILE) -fsanitize=fuzzer -o $(FUZZER)_fuzz $(srcdir)/tests/fuzz/$(FUZZER)_fuzz.c $(LDADD) $(LIBS)
