#include "record/jump/patch/interceptions.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

#include "arch/x86/regs/regs.h"
#include "image/loader/c_library.h"
#include "image/own_symbols.h"
#include "record/ptrace/files.h"

static const struct interception interceptions[] = {
	{ "brk", INTERCEPTS_MAPPING },           { "madvise", INTERCEPTS_MAPPING },
	{ "mmap", INTERCEPTS_MAPPING },          { "mprotect", INTERCEPTS_MAPPING },
	{ "mremap", INTERCEPTS_MAPPING },        { "munmap", INTERCEPTS_MAPPING },
	{ "pkey_mprotect", INTERCEPTS_MAPPING }, { "shmdt", INTERCEPTS_MAPPING },
	{ "prctl", INTERCEPTS_PRCTL },           { "pthread_setname_np", INTERCEPTS_RENAMING },
	{ "syscall", INTERCEPTS_ANY_CALL },      { "ftruncate", INTERCEPTS_MAPPING },
};

static const unsigned argument_registers[] = { X86_DI, X86_SI, X86_DX };

/* It may be a static program. Elsewhere these names are those of wrappers, or mean something else. */
static bool has_c_library(const struct image *image)
{
	return image_own_symbol(image, "__libc_start_main") != 0;
}

void interceptions_add(struct tracer *tracer, struct traced_file *file)
{
	if (!has_c_library(file->image))
		return;
	FOR_EACH_OWN_SYMBOL(symbol, file->image) {
		if (symbol.entry.st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol.entry.st_info) != STT_FUNC)
			continue;
		for (size_t i = 0; i < COUNT_OF(interceptions); i++) {
			struct breakpoint *breakpoint =
				same_text(symbol.name, interceptions[i].function)
					? file_enter_breakpoint(tracer, file, symbol.entry.st_value)
					: NULL;
			if (breakpoint)
				breakpoint->interception = &interceptions[i];
		}
	}
}

/* musl's is its loader. */
bool interceptions_are_in(const struct maps_line *line)
{
	return line->mapping.executable && c_library_is_at(line->path);
}

struct stub_hook interception_hook(const struct breakpoint *breakpoint)
{
	static const struct hook_case options[] = { { PR_SET_SECCOMP, HOOK_ASKS }, { PR_SET_NAME, HOOK_ASKS }, { 0 } };
	static const struct hook_case numbers[] = {
		{ SYS_seccomp, HOOK_ASKS },           { SYS_prctl, HOOK_ASKS },
		{ SYS_userfaultfd, HOOK_ASKS },       { SYS_brk, HOOK_FORGETS_PAGES },
		{ SYS_madvise, HOOK_FORGETS_PAGES },  { SYS_mmap, HOOK_FORGETS_PAGES },
		{ SYS_mprotect, HOOK_FORGETS_PAGES }, { SYS_mremap, HOOK_FORGETS_PAGES },
		{ SYS_munmap, HOOK_FORGETS_PAGES },   { SYS_pkey_mprotect, HOOK_FORGETS_PAGES },
		{ SYS_shmdt, HOOK_FORGETS_PAGES },    { 0 },
	};
	static const struct stub_hook hooks[] = {
		[INTERCEPTS_MAPPING] = { .action = HOOK_FORGETS_PAGES },
		[INTERCEPTS_PRCTL] = { .cases = options },
		[INTERCEPTS_ANY_CALL] = { .cases = numbers },
		[INTERCEPTS_RENAMING] = { .action = HOOK_ASKS },
	};
	if (breakpoint->is_loader_hook)
		return (struct stub_hook){ .action = HOOK_TRAPS };
	return breakpoint->interception ? hooks[breakpoint->interception->call] : (struct stub_hook){ 0 };
}

static uint64_t register_of(const struct machine *machine, unsigned number)
{
	uint64_t value = 0;
	machine_register(machine, number, 0, &value);
	return value;
}

/* Its option is in that argument. */
static struct call_effects read_prctl(const struct machine *machine, size_t first)
{
	int option = (int)register_of(machine, argument_registers[first]);
	return (struct call_effects){
		.installs_filter = option == PR_SET_SECCOMP,
		.new_name = option == PR_SET_NAME ? register_of(machine, argument_registers[first + 1]) : 0,
		.cuts_name = true,
		.renamed_thread = register_of(machine, X86_FS_BASE),
	};
}

struct call_effects interception_read(const struct interception *interception, const struct machine *machine)
{
	uint64_t first = register_of(machine, argument_registers[0]);
	if (interception->call == INTERCEPTS_PRCTL)
		return read_prctl(machine, 0);
	if (interception->call == INTERCEPTS_RENAMING) /* a pthread_t is its thread's pointer */
		return (struct call_effects){ .new_name = register_of(machine, argument_registers[1]),
			                      .renamed_thread = first };
	if (interception->call == INTERCEPTS_ANY_CALL && (int)first == SYS_prctl)
		return read_prctl(machine, 1);
	return (struct call_effects){
		.forgets_pages = true,
		.installs_filter = interception->call == INTERCEPTS_ANY_CALL && (int)first == SYS_seccomp,
		.opens_userfaultfd = interception->call == INTERCEPTS_ANY_CALL && (int)first == SYS_userfaultfd,
	};
}
