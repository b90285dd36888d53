/*
 * A non-local exit is seen at its two ends, and leaves the calls whose frames lie between their stack pointers:
 *
 *                  starts at                  lands at
 *     C++          _Unwind_RaiseException     __cxa_begin_catch, which the handler calls first
 *     Rust         _Unwind_RaiseException     the `cleanup` that catch_unwind calls first
 *     longjmp      longjmp and its kin        where it has unscrambled the new stack pointer
 *
 * Every way of throwing again passes _Unwind_RaiseException too, so a type is read there, from the header that the
 * Itanium C++ ABI puts before the unwinder's. A jmp_buf is of no use, as glibc scrambles what it holds.
 *
 * Go shows only that a goroutine has recovered from a panic, and not where it goes on.
 */
#include "probe/sites/nonlocal_exits.h"

#include "dwarf/code/code.h"
#include "image/dynamic.h"
#include "image/loader/libraries.h"
#include "image/own_symbols.h"
#include "image/symbols.h"

enum { LONGEST_TYPE_NAME = 512 };

static const struct hook {
	const char *name;
	enum nonlocal_step step;
	bool is_in_libc;      /* which every program has, so it is probed only if some file imports it */
	bool is_part_of_name; /* Rust's symbols end in a hash */
} hooks[] = {
	{ .name = "_Unwind_RaiseException", .step = NONLOCAL_THROW },
	{ .name = "__cxa_begin_catch", .step = NONLOCAL_CATCH },
	{ "3std9panicking3try7cleanup", NONLOCAL_CATCH, .is_part_of_name = true },
	{ "3std9panicking12catch_unwind7cleanup", NONLOCAL_CATCH, .is_part_of_name = true },
	{ .name = "runtime.recovery", .step = NONLOCAL_GO_RECOVERY },
	{ .name = "runtime.Goexit", .step = NONLOCAL_GO_EXIT },
	{ "longjmp", NONLOCAL_JUMP, .is_in_libc = true },
	{ "_longjmp", NONLOCAL_JUMP, .is_in_libc = true },
	{ "siglongjmp", NONLOCAL_JUMP, .is_in_libc = true },
	{ "__longjmp_chk", NONLOCAL_JUMP, .is_in_libc = true },
	{ "pthread_exit", NONLOCAL_THREAD_EXIT, .is_in_libc = true },
	{ "thrd_exit", NONLOCAL_THREAD_EXIT, .is_in_libc = true },
	{ "pthread_cancel", NONLOCAL_CANCEL, .is_in_libc = true },
};

struct definition {
	const struct hook *hook;
	struct image *image;
	uint64_t address;
};

struct search {
	struct drafts *drafts;
	const struct probe *probe;          /* the first that needs them */
	struct map scanned, wholly_scanned; /* by image */
	struct arena *arena;
	VEC(struct definition) definitions;
	bool is_imported[COUNT_OF(hooks)];
	const struct hook *hook; /* whose sites are being added */
	struct map probed;       /* by image and address: most of these functions have several names */
};

static const struct hook *hook_named(const char *name)
{
	bool is_rusts = starts_with(name, "_ZN3std9panicking") || starts_with(name, "_RNvNv");
	for (const struct hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++)
		if (hook->is_part_of_name ? is_rusts && strstr(name, hook->name)
		                          : *name == *hook->name && same_text(name, hook->name))
			return hook;
	return NULL;
}

static void scan_dynamic_symbols(struct search *search, struct image *image)
{
	FOR_EACH_OWN_SYMBOL(symbol, image) {
		if (!symbol.is_dynamic)
			continue;
		const struct hook *hook = hook_named(symbol.name);
		if (hook && symbol.entry.st_shndx == SHN_UNDEF)
			search->is_imported[hook - hooks] = true;
		else if (hook && GELF_ST_TYPE(symbol.entry.st_info) == STT_FUNC)
			PUSH(search->arena, &search->definitions, { hook, image, symbol.entry.st_value });
	}
}

static void scan_all_symbols(struct search *search, struct image *image)
{
	FOR_EACH(symbol, &image_symbols(image)->all) {
		const struct hook *hook = symbol->kind == SYMBOL_FUNCTION ? hook_named(symbol->name) : NULL;
		if (hook)
			PUSH(search->arena, &search->definitions, { hook, image, symbol->address });
	}
}

/* Opening the C library's debug info would add a tenth of a second to every start. */
static struct routine *routine_at(const struct search *search, struct image *image, uint64_t address)
{
	struct routine *routine = routine_by_unwind_table(search->arena, image, address);
	return routine ? routine : routine_containing(image, address);
}

static bool is_new_place(struct search *search, const struct image *image, uint64_t address)
{
	uint64_t key[] = { (uintptr_t)image, address };
	return map_add(search->arena, &search->probed, KEY(key));
}

/* NULL where the engine cannot probe it; the calls that it would have shown are then found out later. */
static struct draft *add_site(struct search *search, enum nonlocal_step step, struct routine *routine, uint64_t address)
{
	struct drafts *drafts = search->drafts;
	const struct instruction *instruction = code_at(routine_code(routine), address);
	if (!instruction || drafts_refusal(drafts, routine, instruction))
		return NULL;
	struct draft *draft = draft_add(drafts, search->probe, SITE_NONLOCAL_EXIT, routine, address,
	                                search->hook->is_part_of_name ? "catch_unwind" : search->hook->name);
	const struct arch *arch = routine->image->arch;
	draft->site.nonlocal_step = step;
	draft->trees.frame =
		step == NONLOCAL_CATCH ? arch_entry_cfa(search->arena, arch) : expr_register(search->arena, arch->sp);
	/* It starts below the frame of this very call, which may be probed too. */
	if (step == NONLOCAL_THROW || step == NONLOCAL_JUMP)
		draft->trees.frame =
			expr_with(search->arena, OP_ADD, arch_entry_cfa(search->arena, arch), (uint64_t)-8);
	/* A recovery runs on the scheduler's stack, and is given its goroutine. */
	if (step == NONLOCAL_GO_RECOVERY || step == NONLOCAL_GO_EXIT)
		draft->trees.stack = expr_register(search->arena, step == NONLOCAL_GO_EXIT ? arch->go.goroutine
		                                                                           : arch->go.integers[0]);
	return draft;
}

/* The instruction after one that replaces the stack pointer, on the way to a jump through a register. */
static const struct instruction *find_landing(struct routine *routine)
{
	const struct code *code = routine_code(routine);
	register_set sp = registers_of(routine->image->arch->sp);
	const struct instruction *landing = NULL;
	FOR_EACH(instruction, &code->instructions) {
		if (landing && instruction->flow == FLOW_JUMP && !instruction->target)
			return landing;
		if (instruction_writes(instruction, sp) || instruction->flow != FLOW_NEXT)
			landing = instruction->only_copies && !instruction_reads(instruction, sp)
			                  ? code_next(code, instruction)
			                  : NULL;
	}
	return NULL;
}

/*
 * The kernel single-steps the landing, at many times the cost of a branch. A fortified longjmp has one, as it first
 * compares the new stack pointer with the old:   cmp %r8,%rsp;  jbe ...;  ...;  mov %r8,%rsp
 */
static const struct instruction *find_check(struct routine *routine, register_set new_sp)
{
	const struct code *code = routine_code(routine);
	const struct instruction *branch = code_at(code, routine->entry);
	while (branch && branch->flow == FLOW_NEXT)
		branch = code_next(code, branch);
	const struct instruction *test = branch && branch->flow == FLOW_BRANCH ? code_previous(code, branch) : NULL;
	register_set both = registers_union(new_sp, registers_of(routine->image->arch->sp));
	bool is_check = test && registers_count(new_sp) == 1 && registers_equal(test->reads, both) &&
	                !test->reads_memory && !instruction_writes(test, both);
	return is_check ? branch : NULL;
}

static bool add_own_landing(struct search *search, struct routine *routine)
{
	const struct instruction *landing = routine ? find_landing(routine) : NULL;
	if (!landing || !is_new_place(search, routine->image, landing->address))
		return landing != NULL;
	const struct instruction *copy = code_previous(routine_code(routine), landing);
	const struct instruction *check = copy->reads_memory ? NULL : find_check(routine, copy->reads);
	struct draft *draft = add_site(search, NONLOCAL_LANDING, routine, (check ? check : landing)->address);
	if (draft && check)
		draft->trees.frame = expr_register(search->arena, registers_first(copy->reads));
	return draft != NULL;
}

static bool add_landing_at_depth(struct search *search, struct routine *routine, unsigned depth)
{
	if (!routine || !depth)
		return add_own_landing(search, routine);
	FOR_EACH(instruction, &routine_code(routine)->instructions)
		if (instruction->flow == FLOW_CALL && instruction->target &&
		    add_landing_at_depth(search, routine_at(search, routine->image, instruction->target), depth - 1))
			return true;
	return false;
}

/* glibc's longjmp restores the signal mask, and then calls code that has no public name. A check may lie between. */
static bool add_landing(struct search *search, struct routine *longjmp)
{
	enum { DEEPEST = 2 };
	for (unsigned depth = 0; depth <= DEEPEST; depth++)
		if (add_landing_at_depth(search, longjmp, depth))
			return true;
	return false;
}

/* glibc ends a thread by a jump of its own. With a link register that is the public longjmp, so it is told by its
 * caller. */
static const struct expr *is_called_from_outside(struct arena *arena, const struct routine *longjmp)
{
	const struct image *image = longjmp->image;
	const struct segment *code = image_segment_at(image, longjmp->entry);
	if (image->arch->link == image->arch->pc || !code || !image_dynamic_value(longjmp->image, DT_SONAME))
		return NULL;
	const struct expr *into =
		expr_binary(arena, OP_SUBTRACT, image->arch->return_address(arena), expr_address(arena, code->address));
	return expr_not(arena, expr_with(arena, OP_LESS_UNSIGNED, into, code->memory_size));
}

static const struct expr *word_at(struct arena *arena, const struct expr *base, int64_t offset)
{
	return expr_load(arena, expr_with(arena, OP_ADD, base, (uint64_t)offset), 8, SPACE_OWN);
}

static void read_word(struct arena *arena, struct draft *draft, const struct expr *word)
{
	struct object object = { &raw_word, location_value(arena, word), 0 };
	PUSH(arena, &draft->trees.readings, reading_of(arena, "exception", object, &(struct reading_options){ 0 }));
	draft->trees.value_count++;
}

/* It is null unless `is_there` holds, and then an engine that can branch leaves the memory alone. */
static void read_type_name(struct arena *arena, struct draft *draft, const struct expr *type_info,
                           const struct expr *is_there)
{
	enum { NAME_IN_TYPE_INFO = 8 };
	const struct location *text = location_memory(arena, word_at(arena, type_info, NAME_IN_TYPE_INFO), SPACE_OWN);
	struct reading name =
		reading_of_string(arena, "type", text, &(struct reading_options){ .string_size = LONGEST_TYPE_NAME });
	struct reading optional = { READING_GROUP, name.shape, .group.is_optional = true };
	PUSH(arena, &optional.group.parts, name);
	PUSH(arena, &optional.group.conditions, is_there);
	PUSH(arena, &draft->trees.readings, optional);
	draft->trees.value_count++;
}

/* In the order of enum thrown_value, after the first. */
static void read_exception(struct arena *arena, struct draft *draft, const struct expr *exception)
{
	enum { TYPE_BEFORE_HEADER = 80, HEADER_SIZE = 32 };
	const struct expr *class = word_at(arena, exception, 0), *type = word_at(arena, exception, -TYPE_BEFORE_HEADER);
	const struct expr *is_llvms =
		expr_with(arena, OP_EQUAL, expr_with(arena, OP_OR, class, 1), EXCEPTION_CLASS_LLVM | 1);
	read_word(arena, draft, class);
	read_type_name(arena, draft, type,
	               expr_binary(arena, OP_OR, is_llvms, expr_with(arena, OP_EQUAL, class, EXCEPTION_CLASS_GNU)));
	read_type_name(arena, draft, word_at(arena, type, -HEADER_SIZE - TYPE_BEFORE_HEADER),
	               expr_with(arena, OP_EQUAL, class, EXCEPTION_CLASS_GNU | 1));
}

static void add_hook(struct search *search, const struct definition *definition)
{
	search->hook = definition->hook;
	enum nonlocal_step step = definition->hook->step;
	struct routine *routine = routine_at(search, definition->image, definition->address);
	if (!routine || (step == NONLOCAL_JUMP && !add_landing(search, routine)))
		return;
	struct draft *draft = add_site(search, step, routine, definition->address);
	if (draft && step == NONLOCAL_JUMP)
		draft->trees.guard = is_called_from_outside(search->arena, routine);
	if (!draft || (step != NONLOCAL_THROW && step != NONLOCAL_CATCH))
		return;
	const struct expr *exception = first_argument(search->arena, routine->image->arch);
	read_word(search->arena, draft, exception);
	if (step == NONLOCAL_THROW)
		read_exception(search->arena, draft, exception);
}

/* A static program has only what it uses. */
static bool is_used(const struct search *search, const struct definition *definition)
{
	return !definition->hook->is_in_libc || search->is_imported[definition->hook - hooks] ||
	       !image_dynamic_value(definition->image, DT_SONAME);
}

/* Reading all the symbols of a library would take its debug file, and it exports what is sought. */
static void scan(struct search *search, struct image *image, bool takes_all_symbols)
{
	if (!image->elf || image->arch != arch_of_host())
		return;
	if (map_add(search->arena, &search->scanned, POINTER_KEY(image)))
		scan_dynamic_symbols(search, image);
	if (takes_all_symbols && map_add(search->arena, &search->wholly_scanned, POINTER_KEY(image)))
		scan_all_symbols(search, image);
}

/* A probed file may be that of a child, or a plugin, with libraries of its own. */
static void scan_for_probe(struct search *search, const struct probe *probe, const image_list *loaded)
{
	if (probe->image->kind != IMAGE_PROGRAM)
		return;
	if (!search->probe) {
		search->probe = probe;
		FOR_EACH(image, loaded)
			scan(search, *image, image == loaded->items);
	}
	bool is_known = map_find(&search->scanned, POINTER_KEY(probe->image)) != NULL;
	scan(search, probe->image, true);
	image_list libraries = is_known || !loaded->count ? (image_list){ 0 } : libraries_of_program(probe->image);
	FOR_EACH(library, &libraries)
		scan(search, *library, false);
}

bool drafts_add_nonlocal_exits(struct drafts *drafts, const image_list *loaded)
{
	static const image_list none;
	struct search search = { .drafts = drafts, .arena = drafts->arena };
	if (drafts->options->is_system_wide)
		loaded = &none;
	FOR_EACH(draft, &drafts->all)
		if ((*draft)->site.role == SITE_ENTRY && (*draft)->site.state->if_unfinished)
			scan_for_probe(&search, (*draft)->site.probe, loaded);
	FOR_EACH(edge, &drafts->span_edges)
		if ((*edge)->is_bound_to_frame)
			scan_for_probe(&search, (*edge)->probe, loaded);
	size_t before = drafts->all.count;
	FOR_EACH(definition, &search.definitions)
		if (is_used(&search, definition) && is_new_place(&search, definition->image, definition->address))
			add_hook(&search, definition);
	drafts->guessed_sites += drafts->all.count - before;
	return !search.probe || loaded->count;
}
