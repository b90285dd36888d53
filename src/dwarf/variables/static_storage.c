#include "dwarf/variables/static_storage.h"

#include "dwarf/die.h"
#include "image/relocations.h"
#include "image/symbols.h"
#include "value/value.h"

static const struct expr *through_slot(struct arena *arena, uint64_t slot)
{
	return expr_load(arena, expr_address(arena, slot), 8, SPACE_OWN);
}

/* A linker leaves a variable that it dropped at 0, or at its offset in its section, where only headers are. */
static bool is_in_headers(struct image *image, uint64_t address)
{
	GElf_Ehdr header;
	return address == 0 || (image->kind == IMAGE_PROGRAM && gelf_getehdr(image->elf, &header) &&
	                        address < header.e_phoff + (uint64_t)header.e_phnum * header.e_phentsize);
}

/*
 * A program that uses a library's variable may have its own copy, which is then the live one. A library
 * that never refers to the variable has no GOT slot that leads there; but any slot to another such copy
 * shows where the program is.
 */
static const struct expr *copy_in_program(struct arena *arena, struct image *library, const char *name)
{
	FOR_EACH(program, &library->set->images) {
		uint64_t slot, other, copy = *program == library ? 0 : image_copy_of(*program, name);
		if (!copy)
			continue;
		if (!image_slot_to_copy(library, *program, &slot, &other))
			return expr_missing(
				arena, UNREACHABLE("the program has its own copy; read it at a place in the program"));
		return expr_with(arena, OP_ADD, through_slot(arena, slot), copy - other);
	}
	return NULL;
}

/* Before Linux 6.15, x86 links per-CPU variables from 0, and KASLR does not move those. */
static const struct expr *copy_of_this_cpu(struct arena *arena, struct image *image, const struct expr *stated)
{
	const struct symbol *offsets =
		image->kind == IMAGE_KERNEL ? symbol_named(image, "__per_cpu_offset", NULL) : NULL;
	if (!offsets)
		return expr_missing(arena, UNREACHABLE("each CPU has its own, and where a module's are is not known"));
	const struct expr *index = expr_with(arena, OP_MULTIPLY, expr_context(arena, CONTEXT_CPU), sizeof(uint64_t));
	const struct expr *slot = expr_binary(arena, OP_ADD, expr_address(arena, offsets->address), index);
	return expr_binary(arena, OP_ADD, expr_load(arena, slot, 8, SPACE_OWN),
	                   (int64_t)stated->number < 0 ? stated : expr_constant(arena, stated->number));
}

static const struct expr *live_address(struct arena *arena, struct image *image, Dwarf_Die *variable,
                                       const struct expr *stated)
{
	uint64_t address = stated->number;
	const struct segment *segment = image_segment_at(image, address);
	if (image->kind != IMAGE_PROGRAM && image_is_per_cpu(image, address))
		return copy_of_this_cpu(arena, image, stated);
	if (!segment || is_in_headers(image, address))
		return expr_missing(arena, &reason_optimized_out);
	if (!segment->writable)
		return stated;
	uint64_t slot = image_variable_slot(image, address, NULL);
	if (slot)
		return through_slot(arena, slot);
	const struct symbol *symbol =
		die_flag(variable, DW_AT_external) ? symbol_data_containing(image, address) : NULL;
	const struct expr *copy = symbol && symbol->is_global ? copy_in_program(arena, image, symbol->name) : NULL;
	return copy ? copy : stated;
}

/*
 * A function's static is name.0 to gcc, and function.name to clang.
 * Seen with gcc 12 and clang 14 in test_a_functions_thread_local_is_known_by_its_symbol.
 */
static bool symbol_is_of_variable(const char *symbol, Dwarf_Die *variable)
{
	const char *name = die_name(variable), *at = strstr(symbol, name);
	if (starts_with(symbol, "_Z") || starts_with(symbol, "_R"))
		return at != NULL;
	for (; at; at = strstr(at + 1, name))
		if ((at == symbol || at[-1] == '.') && (!at[strlen(name)] || strchr(".@", at[strlen(name)])))
			return true;
	return same_text(symbol, die_linkage_name(variable));
}

static const struct thread_local_symbol *global_thread_local(struct image *image, const char *name)
{
	FOR_EACH(symbol, &image_symbols(image)->thread_locals)
		if (symbol->is_global && same_text(symbol->name, name))
			return symbol;
	return NULL;
}

/* Then the library's own copy may be dead, and its slot leads only to the other file's block. */
static bool may_be_interposed(struct image *library, const char *name)
{
	if (!image_lets_interpose(library, name))
		return false;
	FOR_EACH(other, &library->set->images)
		if (*other != library && (*other)->kind == IMAGE_PROGRAM && global_thread_local(*other, name))
			return true;
	return false;
}

#define INTERPOSED UNREACHABLE("another file has a thread-local of this name, which may stand in; read it there")

const struct location *static_storage_of_thread_local(struct arena *arena, struct image *image, const char *name)
{
	const struct thread_local_symbol *symbol = global_thread_local(image, name);
	if (!symbol)
		return location_missing(arena, UNREACHABLE("it is defined in another file"));
	if (may_be_interposed(image, name))
		return location_missing(arena, INTERPOSED);
	return location_memory(arena, expr_new(arena, (struct expr){ .kind = EXPR_TLS, .number = symbol->address }),
	                       SPACE_OWN);
}

/*
 * With -gsplit-dwarf, gcc gives a thread-local's address in the file, not its offset in the block. And one that the
 * linker dropped is at offset 0, where another may be.
 * Seen with gcc 12: views.c, variant split; linkers.c, dropped.
 */
static const struct expr *live_thread_local(struct arena *arena, struct image *image, Dwarf_Die *variable,
                                            const struct expr *stated)
{
	struct expr offset = *stated;
	GElf_Phdr block;
	bool has_block = image_program_header(image, PT_TLS, &block);
	if (has_block && offset.number >= block.p_memsz)
		offset.number -= block.p_vaddr;
	bool is_taken = false, is_own = !die_name(variable);
	FOR_EACH(symbol, &image_symbols(image)->thread_locals) {
		if (offset.number - symbol->address >= symbol->size)
			continue;
		if (symbol->is_global && may_be_interposed(image, symbol->name))
			return expr_missing(arena, INTERPOSED);
		is_taken = true;
		is_own |= die_name(variable) && symbol_is_of_variable(symbol->name, variable);
	}
	if (!has_block || offset.number >= block.p_memsz || (is_taken && !is_own))
		return expr_missing(arena, &reason_optimized_out);
	return expr_new(arena, offset);
}

const struct location *static_storage_of(struct arena *arena, struct image *image, Dwarf_Die *variable,
                                         const struct location *stated)
{
	if (stated->kind != LOCATION_MEMORY || (stated->expr->kind != EXPR_ADDRESS && stated->expr->kind != EXPR_TLS))
		return stated;
	const struct expr *address = stated->expr->kind == EXPR_TLS
	                                     ? live_thread_local(arena, image, variable, stated->expr)
	                                     : live_address(arena, image, variable, stated->expr);
	return location_memory(arena, address, SPACE_OWN);
}
