#include "record/ptrace/tls.h"

#include <link.h>

#include "base/proc.h"
#include "image/loader/c_library.h"
#include "image/loader/thread_local.h"
#include "image/own_symbols.h"
#include "record/inferior/memory.h"

enum { MAX_LINKS = 100000, VECTOR_ENTRY_SIZE = 16, SLOT_SIZE = 16 };

/* Offsets of members. */
struct thread_db {
	uint64_t module_id, static_offset;           /* in a link_map */
	uint64_t slot_lists;                         /* in _rtld_global */
	uint64_t list_length, next_list, list_slots; /* in a list of slots */
	uint64_t generation;                         /* in a slot */
};

#define NOT_MADE UNREACHABLE("this thread has not made its copy yet")

/* 0 if it cannot be read. */
static uint64_t word_at(const struct space *space, uint64_t address)
{
	uint64_t word;
	return space_read(space, address, &word, sizeof(word)) ? word : 0;
}

static bool read_offset(const struct image *libc, const char *member, uint64_t *offset)
{
	AUTO_FREE char *name = xprintf("_thread_db_%s", member);
	uint64_t address = image_own_symbol(libc, name);
	uint32_t bits_count_offset[3];
	if (!address || !image_read(libc, address, bits_count_offset, sizeof(bits_count_offset)))
		return false;
	*offset = bits_count_offset[2];
	return true;
}

static const struct thread_db *layout_of(struct tracer *tracer, const struct image *libc)
{
	struct thread_db layout;
	if (ptrace_engine_of(tracer)->libc == libc)
		return ptrace_engine_of(tracer)->libc_layout;
	bool is_whole = read_offset(libc, "link_map_l_tls_modid", &layout.module_id) &&
	                read_offset(libc, "link_map_l_tls_offset", &layout.static_offset) &&
	                read_offset(libc, "rtld_global__dl_tls_dtv_slotinfo_list", &layout.slot_lists) &&
	                read_offset(libc, "dtv_slotinfo_list_len", &layout.list_length) &&
	                read_offset(libc, "dtv_slotinfo_list_next", &layout.next_list) &&
	                read_offset(libc, "dtv_slotinfo_list_slotinfo", &layout.list_slots) &&
	                read_offset(libc, "dtv_slotinfo_gen", &layout.generation);
	ptrace_engine_of(tracer)->libc = libc;
	return ptrace_engine_of(tracer)->libc_layout =
	               is_whole ? arena_copy(&tracer->arena, &layout, sizeof(layout)) : NULL;
}

static const struct thread_db *find_layout(struct tracer *tracer, const struct task *task)
{
	AUTO_ARENA struct arena arena = { 0 };
	maps_lines lines = { 0 };
	struct image *libc = NULL;
	error_free(maps_read(&arena, task->pid, &lines));
	FOR_EACH(line, &lines)
		if (!libc && line->mapping.executable && c_library_is_at(line->path))
			error_free(maps_open_image(tracer->engine.plan->images, task->tid, line, &libc));
	return libc ? layout_of(tracer, libc) : NULL;
}

/* From version 2 on, the lists of dlmopen's namespaces are chained behind the first. */
static uint64_t find_link_map(const struct space *space, uint64_t state_address, uint64_t bias)
{
	struct r_debug state;
	struct link_map link;
	for (size_t steps = 0; steps++ < MAX_LINKS && space_read(space, state_address, &state, sizeof(state));) {
		for (uint64_t at = (uintptr_t)state.r_map;
		     steps++ < MAX_LINKS && space_read(space, at, &link, sizeof(link)); at = (uintptr_t)link.l_next)
			if (link.l_addr == bias)
				return at;
		state_address = state.r_version >= 2 ? word_at(space, state_address + sizeof(state)) : 0;
	}
	return 0;
}

static void study(struct tracer *tracer, const struct task *task, struct loaded_file *loaded)
{
	struct tls_module *tls = &loaded->tls;
	tls->is_known = true;
	FOR_EACH(loader, &task->space->loaded_files) {
		uint64_t globals =
			loader->file->loader_state ? image_own_symbol(loader->file->image, "_rtld_global") : 0;
		if (!globals)
			continue;
		tls->loader_globals = loader->bias + globals;
		tls->link_map = find_link_map(task->space, loader->bias + loader->file->loader_state, loaded->bias);
	}
	tls->layout = tls->link_map ? find_layout(tracer, task) : NULL;
}

/* When the library got its id. A thread's vector from before then may hold another library's block under it. */
static uint64_t generation_of(const struct space *space, const struct tls_module *tls, uint64_t id)
{
	uint64_t list = word_at(space, tls->loader_globals + tls->layout->slot_lists);
	for (size_t steps = 0; list && steps < MAX_LINKS; steps++) {
		uint64_t length = word_at(space, list + tls->layout->list_length);
		if (id < length)
			return word_at(space,
			               list + tls->layout->list_slots + id * SLOT_SIZE + tls->layout->generation);
		id -= length;
		list = word_at(space, list + tls->layout->next_list);
	}
	return UINT64_MAX;
}

static const struct reason *library_block(const struct tracer *tracer, const struct space *space,
                                          const struct tls_module *tls, uint64_t thread_pointer, uint64_t *block)
{
	uint64_t offset = word_at(space, tls->link_map + tls->layout->static_offset);
	if ((int64_t)offset > 0)
		return operation_apply(tracer->arch->tls.static_block, thread_pointer, offset, block);
	uint64_t id = word_at(space, tls->link_map + tls->layout->module_id);
	uint64_t vector = word_at(space, thread_pointer + (uint64_t)tracer->arch->tls.glibc_vector_offset);
	if (!id || !vector || word_at(space, vector) < generation_of(space, tls, id))
		return NOT_MADE;
	*block = word_at(space, vector + id * VECTOR_ENTRY_SIZE);
	return (int64_t)*block > 0 ? NULL : NOT_MADE;
}

static const struct expr *planned_block(struct tracer *tracer, struct image *image)
{
	const struct expr **block = MAP_ENTER(&tracer->arena, &ptrace_engine_of(tracer)->tls_blocks, POINTER_KEY(image),
	                                      const struct expr *);
	if (!*block)
		*block = thread_local_block(&tracer->arena, image);
	return *block;
}

const struct reason *tls_block(struct tracer *tracer, const struct task *task, struct loaded_file *loaded,
                               const struct machine *machine, uint64_t *block)
{
	const struct tls_module *tls = &loaded->tls;
	const struct reason *reason = expr_evaluate(planned_block(tracer, loaded->file->image), machine, block);
	uint64_t thread_pointer;
	if (!reason || machine_register(machine, tracer->arch->thread_pointer, 0, &thread_pointer) || !thread_pointer)
		return reason;
	if (!tls->is_known)
		study(tracer, task, loaded);
	return tls->layout ? library_block(tracer, task->space, tls, thread_pointer, block) : reason;
}
