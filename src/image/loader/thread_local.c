/*
 * The ABI fixes where a program's block is. A library's is the loader's choice, which it leaves in the library's GOT:
 *
 *     the library's code    its slot holds                        the block is at
 *     initial-exec          an offset from the thread pointer     thread pointer + slot - the variable's offset
 *     the dynamic models    the library's module id               the thread's vector, under that id
 *
 * A slot for an exported variable may lead to another file that defines the same name. So it is only believed if the
 * block has nothing else, or glibc's list of modules has this library under that id. With no slot to go by, the first
 * modules of that list are tried.
 *
 * glibc makes a thread's block when the thread first uses it, and gives the id of an unloaded library to the next. So
 * a vector that is of an older generation than the library may hold another's block. glibc describes its structures
 * for debuggers, in _thread_db_* symbols.
 */
#include "image/loader/thread_local.h"

#include "image/dynamic.h"
#include "image/loader/c_library.h"
#include "image/relocations.h"
#include "image/symbols.h"

/* Each module that is tried costs two loads at every hit. */
enum { MODULES_TRIED = 12, GLIBC_ENTRY_SIZE = 16, GLIBC_SLOT_SIZE = 16, MUSL_ENTRY_SIZE = 8 };

#define NOT_MADE UNREACHABLE("this thread has not made its copy yet")

/* glibc's first list of modules, and the offsets of members. */
struct glibc_modules {
	const struct expr *list;
	uint64_t length, slots;   /* in the list */
	uint64_t generation, map; /* in a slot */
	uint64_t static_offset;   /* in a link_map */
};

static const struct expr *word_at(struct arena *arena, const struct expr *base, uint64_t offset)
{
	return expr_load(arena, expr_with(arena, OP_ADD, base, offset), 8, SPACE_OWN);
}

static const struct expr *only_if(struct arena *arena, const struct expr *condition, const struct expr *then,
                                  const struct reason *otherwise)
{
	return then->kind == EXPR_MISSING ? then : expr_choice(arena, condition, then, expr_missing(arena, otherwise));
}

static const struct expr *is_positive(struct arena *arena, const struct expr *number)
{
	return expr_binary(arena, OP_LESS, expr_constant(arena, 0), number);
}

static const struct expr *element(struct arena *arena, const struct expr *array, const struct expr *index,
                                  uint64_t size)
{
	return expr_binary(arena, OP_ADD, array, expr_with(arena, OP_MULTIPLY, index, size));
}

static const struct expr *thread_pointer(struct arena *arena, const struct image *image)
{
	return expr_register(arena, image->arch->thread_pointer);
}

static const struct expr *thread_vector(struct arena *arena, const struct image *image, int offset)
{
	return word_at(arena, thread_pointer(arena, image), (uint64_t)offset);
}

/* A program's first instructions run without one. */
static const struct expr *once_started(struct arena *arena, const struct image *image, const struct expr *address)
{
	return only_if(arena, thread_pointer(arena, image), address, NOT_MADE);
}

static const struct expr *in_program(struct arena *arena, const struct image *program, const GElf_Phdr *block,
                                     uint64_t offset)
{
	return expr_with(
		arena, OP_ADD, thread_pointer(arena, program),
		offset + (uint64_t)program->arch->tls.program_block(block->p_vaddr, block->p_memsz, block->p_align));
}

/* `slot` is 0 until the loader has relocated the file. */
static const struct expr *by_offset_slot(struct arena *arena, const struct image *image, const struct expr *slot,
                                         uint64_t addend)
{
	const struct expr *offset = word_at(arena, slot, 0);
	const struct expr *address = expr_binary(arena, OP_ADD, thread_pointer(arena, image), offset);
	return only_if(arena, offset, expr_with(arena, OP_ADD, address, addend), NOT_MADE);
}

static bool read_member_offset(struct image *libc, const char *member, uint64_t *offset)
{
	AUTO_FREE char *name = xprintf("_thread_db_%s", member);
	const struct symbol *symbol = symbol_named(libc, name, NULL);
	uint32_t bits_count_offset[3];
	if (!symbol || !image_read(libc, symbol->address, bits_count_offset, sizeof(bits_count_offset)))
		return false;
	*offset = bits_count_offset[2];
	return true;
}

static bool find_glibc_modules(struct arena *arena, const struct c_library *libc, struct glibc_modules *modules)
{
	uint64_t globals = image_variable_slot(libc->image, 0, "_rtld_global"), list;
	if (!globals || !read_member_offset(libc->image, "rtld_global__dl_tls_dtv_slotinfo_list", &list))
		return false;
	modules->list = word_at(arena, word_at(arena, c_library_address(arena, libc, globals), 0), list);
	return read_member_offset(libc->image, "dtv_slotinfo_list_len", &modules->length) &&
	       read_member_offset(libc->image, "dtv_slotinfo_list_slotinfo", &modules->slots) &&
	       read_member_offset(libc->image, "dtv_slotinfo_gen", &modules->generation) &&
	       read_member_offset(libc->image, "dtv_slotinfo_map", &modules->map) &&
	       read_member_offset(libc->image, "link_map_l_tls_offset", &modules->static_offset);
}

/* A link_map starts with its file's bias. */
static const struct expr *is_probed_file(struct arena *arena, const struct expr *map)
{
	return expr_binary(arena, OP_EQUAL, word_at(arena, map, 0), expr_address(arena, 0));
}

/* Even the shortest list has more slots than are tried. Those not in use have no link_map. */
static const struct expr *search_module_id(struct arena *arena, const struct glibc_modules *modules)
{
	const struct expr *found = expr_missing(arena, UNREACHABLE("too many libraries have thread-locals"));
	for (uint64_t id = MODULES_TRIED; id > 0; id--) {
		const struct expr *map =
			word_at(arena, modules->list, modules->slots + id * GLIBC_SLOT_SIZE + modules->map);
		found = expr_eager_choice(arena,
		                          expr_choice(arena, map, is_probed_file(arena, map), expr_constant(arena, 0)),
		                          expr_constant(arena, id), found);
	}
	return found;
}

static const struct expr *glibc_block(struct arena *arena, const struct image *image,
                                      const struct glibc_modules *modules, const struct expr *id)
{
	const struct expr *slot = element(arena, modules->list, id, GLIBC_SLOT_SIZE);
	const struct expr *map = word_at(arena, slot, modules->slots + modules->map);
	const struct expr *generation = word_at(arena, slot, modules->slots + modules->generation);
	const struct expr *vector = thread_vector(arena, image, image->arch->tls.glibc_vector_offset);

	const struct expr *entry = word_at(arena, element(arena, vector, id, GLIBC_ENTRY_SIZE), 0);
	const struct expr *is_stale = expr_binary(arena, OP_LESS_UNSIGNED, word_at(arena, vector, 0), generation);
	const struct expr *block = only_if(arena, is_positive(arena, entry), entry, NOT_MADE);
	block = only_if(arena, expr_not(arena, is_stale), block, NOT_MADE);

	/* Where the loader found room beside the thread pointer, it does not keep the vectors up to date. */
	const struct expr *offset = word_at(arena, map, modules->static_offset);
	const struct expr *beside =
		expr_binary(arena, image->arch->tls.static_block, thread_pointer(arena, image), offset);
	block = expr_choice(arena, is_positive(arena, offset), beside, block);

	block = only_if(arena, is_probed_file(arena, map), block,
	                UNREACHABLE("another file defines this library's thread-locals too"));
	return only_if(arena, expr_binary(arena, OP_LESS_UNSIGNED, id, word_at(arena, modules->list, modules->length)),
	               block, UNREACHABLE("too many libraries have thread-locals"));
}

/* musl unloads nothing, and fills each thread's vector when it loads a library. The first entry is the last id. */
static const struct expr *musl_block(struct arena *arena, const struct image *image, const struct expr *id)
{
	const struct expr *vector = thread_vector(arena, image, image->arch->tls.musl_vector_offset);
	const struct expr *entry = word_at(arena, element(arena, vector, id, MUSL_ENTRY_SIZE), 0);
	const struct expr *is_listed =
		expr_binary(arena, OP_LESS_UNSIGNED, expr_with(arena, OP_SUBTRACT, id, 1), word_at(arena, vector, 0));
	return only_if(arena, is_listed, only_if(arena, entry, entry, NOT_MADE), NOT_MADE);
}

/* musl keeps errno in the thread's descriptor, and only its code says where. */
static bool find_errno_field(struct image *libc, int64_t *offset)
{
	uint8_t code[32];
	const struct symbol *getter = symbol_named(libc, "__errno_location", NULL);
	size_t size = getter ? MIN(getter->size, sizeof(code)) : 0;
	return size && image_read(libc, getter->address, code, size) &&
	       libc->arch->tls.field_of_getter(code, size, offset);
}

static bool is_musl(struct image *libc)
{
	int64_t offset;
	return find_errno_field(libc, &offset) && symbol_named(libc, "__dls3", NULL);
}

static const struct expr *by_module_id(struct arena *arena, struct image *library, const GElf_Phdr *block)
{
	struct c_library libc;
	struct glibc_modules modules;
	const struct reason *reason = c_library_find(arena, library, &libc);
	if (reason)
		return expr_missing(arena, reason);
	struct thread_local_slot slot = image_thread_local_slot(library, library->arch->tls.module_relocation, block);
	const struct expr *id = slot.address ? word_at(arena, expr_address(arena, slot.address), 0) : NULL;
	if (find_glibc_modules(arena, &libc, &modules))
		return c_library_checked(
			arena, &libc,
			glibc_block(arena, library, &modules, id ? id : search_module_id(arena, &modules)));
	if (!is_musl(libc.image))
		return expr_missing(arena, UNREACHABLE("a library's thread-locals need musl, or glibc 2.34 or later"));
	if (!slot.is_sure)
		return expr_missing(arena, UNREACHABLE("musl does not say where this library's thread-locals are"));
	return c_library_checked(arena, &libc, musl_block(arena, library, id));
}

static const struct expr *block_of(struct arena *arena, struct image *image, const GElf_Phdr *block)
{
	if (image_is_program(image))
		return in_program(arena, image, block, 0);
	struct thread_local_slot slot = image_thread_local_slot(image, image->arch->tls.offset_relocation, block);
	if (slot.is_sure)
		return by_offset_slot(arena, image, expr_address(arena, slot.address), -slot.offset);
	return by_module_id(arena, image, block);
}

const struct expr *thread_local_block(struct arena *arena, struct image *image)
{
	GElf_Phdr block;
	if (image->kind != IMAGE_PROGRAM || !image_program_header(image, PT_TLS, &block))
		return expr_missing(arena, UNREACHABLE("this file has no thread-locals"));
	return once_started(arena, image, block_of(arena, image, &block));
}

/* glibc's is a thread-local, which a static link may have made local. */
static const struct thread_local_symbol *errno_variable(struct image *libc)
{
	FOR_EACH(symbol, &image_symbols(libc)->thread_locals)
		if (same_text(symbol->name, symbol->is_global ? "errno" : "__libc_errno"))
			return symbol;
	return NULL;
}

static const struct expr *errno_in(struct arena *arena, const struct c_library *libc)
{
	struct image *image = libc->image;
	int64_t field;
	if (find_errno_field(image, &field))
		return expr_with(arena, OP_ADD, thread_pointer(arena, image), (uint64_t)field);
	GElf_Phdr block;
	const struct thread_local_symbol *variable = errno_variable(image);
	if (!variable || !image_program_header(image, PT_TLS, &block))
		return expr_missing(arena, UNREACHABLE("no symbol says where errno is"));
	if (image_is_program(image))
		return in_program(arena, image, &block, variable->address);
	struct thread_local_slot slot = image_thread_local_slot(image, image->arch->tls.offset_relocation, &block);
	if (!slot.is_sure)
		return expr_missing(arena, UNREACHABLE("this C library does not say where errno is"));
	return by_offset_slot(arena, image, c_library_address(arena, libc, slot.address),
	                      variable->address - slot.offset);
}

const struct expr *thread_local_errno_address(struct arena *arena, struct image *probed)
{
	if (probed->kind != IMAGE_PROGRAM)
		return expr_missing(arena, UNREACHABLE("the kernel has no errno; its functions return the error"));
	struct c_library libc;
	const struct reason *reason = c_library_find(arena, probed, &libc);
	if (reason)
		return expr_missing(arena, reason);
	return once_started(arena, probed, c_library_checked(arena, &libc, errno_in(arena, &libc)));
}
