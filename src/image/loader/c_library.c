/*
 * A hit knows only where the probed file is. But the loader has put the address of some function of libc into that
 * file's GOT, and the startup files see to it that there always is such a slot:
 *
 *     bias = *(the slot for __cxa_finalize) - the address of __cxa_finalize as libc was linked
 *
 * That is wrong if the process has another libc, or another file defines the function too. In both cases the build id
 * is not where it should be, so its first word is compared at each hit.
 */
#include "image/loader/c_library.h"

#include "image/dynamic.h"
#include "image/loader/libraries.h"
#include "image/relocations.h"
#include "image/symbols.h"

bool c_library_is_at(const char *path)
{
	return starts_with(base_name(path), "libc.so") || starts_with(base_name(path), "libc-2.");
}

static bool is_named_like_libc(const struct image *image)
{
	return image->kind == IMAGE_PROGRAM &&
	       (loader_name_matches("libc", image->name) || loader_name_matches("libc", base_name(image->path)) ||
	        starts_with(image->name, "ld-musl-") || starts_with(base_name(image->path), "ld-musl-"));
}

static bool needs_libraries(const struct image *image)
{
	return image_dynamic_value(image, DT_NEEDED) != 0;
}

/* The libraries of a command or a process are open already. A file that was named alone gets the system's. */
static struct image *libc_for(struct image *probed)
{
	FOR_EACH(image, &probed->set->images)
		if (is_named_like_libc(*image) && (*image)->arch == probed->arch &&
		    same_text((*image)->root, probed->root))
			return *image;
	return library_in_cache(probed->set, probed->arch, "libc.so.6", true);
}

static bool find_build_id(const struct image *image, uint64_t *address, uint64_t *first_word)
{
	GElf_Phdr part;
	for (int i = 0; gelf_getphdr(image->elf, i, &part); i++) {
		uint64_t padding = part.p_align == 8 ? 7 : 3, end = part.p_vaddr + part.p_filesz;
		Elf64_Nhdr note;
		for (uint64_t at = part.p_vaddr;
		     part.p_type == PT_NOTE && at < end && image_read(image, at, &note, sizeof(note));
		     at = (*address + note.n_descsz + padding) & ~padding) {
			*address = (at + sizeof(note) + note.n_namesz + padding) & ~padding;
			if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz >= sizeof(*first_word))
				return image_read(image, *address, first_word, sizeof(*first_word));
		}
	}
	return false;
}

static const struct expr *bias_by_import(struct arena *arena, struct image *probed, struct image *libc,
                                         const char *name)
{
	size_t addresses = 0;
	uint64_t slot = image_import_slot(probed, name);
	const struct symbol *symbol = slot ? symbol_named(libc, name, &addresses) : NULL;
	if (addresses != 1 || symbol->kind != SYMBOL_FUNCTION)
		return NULL;
	return expr_with(arena, OP_SUBTRACT, expr_load(arena, expr_address(arena, slot), 8, SPACE_OWN),
	                 symbol->address);
}

/* The first two are bound before any of the file's code runs, and are hardly ever defined elsewhere. */
static const struct expr *find_bias(struct arena *arena, struct image *probed, struct image *libc)
{
	static const char *const names[] = { "__cxa_finalize", "__libc_start_main", "__errno_location" };
	const struct expr *bias = NULL;
	for (size_t i = 0; i < COUNT_OF(names) && !bias; i++)
		bias = bias_by_import(arena, probed, libc, names[i]);
	return bias;
}

const struct reason *c_library_find(struct arena *arena, struct image *probed, struct c_library *libc)
{
	*libc = (struct c_library){ .image = probed, .is_there = expr_constant(arena, 1) };
	if (is_named_like_libc(probed) || (image_is_program(probed) && !needs_libraries(probed)))
		return NULL;
	uint64_t id_address, id;
	libc->image = libc_for(probed);
	if (!libc->image)
		return UNREACHABLE("the C library was not found");
	libc->bias = find_bias(arena, probed, libc->image);
	if (!libc->bias)
		return UNREACHABLE("nothing in this file leads to the C library");
	if (!find_build_id(libc->image, &id_address, &id))
		return UNREACHABLE("the C library has no build id to be known by");
	const struct expr *found = expr_load(arena, c_library_address(arena, libc, id_address), 8, SPACE_OWN);
	libc->is_there = expr_with(arena, OP_EQUAL, found, id);
	return NULL;
}

const struct expr *c_library_address(struct arena *arena, const struct c_library *libc, uint64_t address)
{
	return libc->bias ? expr_with(arena, OP_ADD, libc->bias, address) : expr_address(arena, address);
}

const struct expr *c_library_checked(struct arena *arena, const struct c_library *libc, const struct expr *expr)
{
	if (expr->kind == EXPR_MISSING)
		return expr;
	return expr_choice(arena, libc->is_there, expr,
	                   expr_missing(arena, UNREACHABLE("the process has another C library than was expected")));
}
