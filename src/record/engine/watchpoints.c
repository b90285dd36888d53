#include "record/engine/watchpoints.h"

#include <errno.h>

#include "base/proc.h"
#include "image/changes.h"
#include "image/loader/loaded.h"
#include "image/relocations.h"
#include "image/symbols.h"
#include "record/engine/engine.h"
#include "record/session/pairing.h"
#include "value/capture/interpreter.h"

struct error *watchpoints_check_room(const struct engine *engine, const struct plan *plan)
{
	if (engine->watchpoints.sites.count + plan->watchpoints.count <= MOST_WATCHPOINTS)
		return NULL;
	return error_hint(error_new("a run can watch %d variables, counting each file's apart", MOST_WATCHPOINTS),
	                  "name the file with -x");
}

void watchpoints_add(struct engine *engine, const struct plan *plan)
{
	FOR_EACH(site, &plan->watchpoints)
		PUSH(&engine->plan->images->arena, &engine->watchpoints.sites, *site);
}

/* A program that uses a library's variable may have a copy, under any of its names, which is then the live one. */
static uint64_t address_of_copy(const struct site *site, int32_t tid, const maps_lines *lines)
{
	struct image *library = site_image(site), *program = NULL;
	const struct symbol *symbol = symbol_data_containing(library, site->address);
	uint64_t entry = symbol && symbol->is_global ? proc_auxiliary_value(tid, AT_ENTRY) : 0, linked_entry;
	const struct maps_line *line = entry ? maps_line_at(lines, entry) : NULL;
	if (line && !maps_line_is_of(tid, line, library))
		error_free(maps_open_image(library->set, tid, line, &program));
	if (!program ||
	    !image_address_at_offset(program, entry - line->mapping.start + line->mapping.file_offset, &linked_entry))
		return 0;
	size_t count;
	const struct symbol *aliases = symbols_at(library, symbol->address, &count);
	for (size_t i = 0; i < count; i++) {
		uint64_t copy = image_copy_of(program, aliases[i].name);
		if (copy)
			return entry - linked_entry + copy + site->address - symbol->address;
	}
	return 0;
}

struct watch_place watchpoint_place(const struct engine *engine, size_t index, int32_t tid, const maps_lines *lines)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct site *site = engine->watchpoints.sites.items[index];
	address_list biases = image_load_biases(&arena, tid, lines, site_image(site));
	if (!biases.count || image_is_overwritten(site_image(site)))
		return (struct watch_place){ 0 };
	uint64_t copy = address_of_copy(site, tid, lines);
	return (struct watch_place){ copy ? copy : biases.items[0] + site->address, biases.items[0] };
}

static bool is_unwatched_code(const struct mapping *mapping, struct image *image, const struct watched_bytes *watched)
{
	if (!mapping->file || !image_has_inode(image, mapping->file->inode))
		return false;
	FOR_EACH(segment, &image->segments)
		if (segment->executable && mapping->executable && mapping_holds_part_of(mapping, segment))
			return !watched->address || mapping_bias(mapping, segment) != watched->bias;
	return !watched->address;
}

bool watchpoints_are_lacking(const struct engine *engine, const struct process *process)
{
	const site_list *sites = &engine->watchpoints.sites;
	for (size_t i = 0; i < sites->count; i++)
		FOR_EACH(mapping, &process->map)
			if (is_unwatched_code(mapping, site_image(sites->items[i]), &process->watched[i]))
				return true;
	return false;
}

void watchpoint_begin(struct engine *engine, size_t index, struct process *process, struct watch_place place,
                      const uint64_t *bytes)
{
	process->watched[index] = (struct watched_bytes){
		.address = place.address,
		.bias = place.bias,
		.latest = bytes ? *bytes : 0,
		.why_unknown = bytes ? NULL : UNREACHABLE("it could not be read before the first write"),
		.losses_known = engine->session->windows_opened,
	};
	engine->watchpoints.was_set[index] |= place.address != 0;
}

static const struct site_info *describe_writer(struct engine *engine, const struct site *site, struct process *process,
                                               const struct stack_frame *frame)
{
	struct arena *arena = &engine->plan->images->arena;
	const struct mapping *mapping = process_code_mapping(&engine->session->processes, process, frame->address - 1);
	struct site_info *info = arena_copy(arena, site->info, sizeof(*info));
	info->index = engine->infos.count;
	info->func = arena_strdup(arena, frame->symbol);
	info->dso = arena_strdup(arena, frame->dso);
	info->file = arena_strdup(arena, frame->file);
	info->line = frame->line;
	info->inlined = frame->inlined;
	bool is_linked = mapping && mapping->file && mapping_link_address(mapping, frame->address - 1, &info->address);
	info->address = is_linked ? info->address + 1 : frame->address;
	info->build_id = is_linked ? mapping->file->image->build_id : NULL;
	PUSH(arena, &engine->infos, info);
	return info;
}

static struct error *find_writer(struct engine *engine, const struct write *write, struct process *process,
                                 const struct site_info **info)
{
	struct session *session = engine->session;
	const struct mapping *mapping = process_code_mapping(&session->processes, process, write->pc - 1);
	const struct mapped_file *file = mapping ? mapping->file : NULL;
	uint64_t key[] = { write->index, (uintptr_t)file,
		           file ? write->pc - mapping->start + mapping->file_offset : write->pc };
	const struct site_info **known =
		MAP_ENTER(&session->arena, &engine->watchpoints.writers, KEY(key), const struct site_info *);
	*info = *known;
	if (*info)
		return NULL;
	frame_list frames = { 0 };
	name_user_address(&session->namer, process, write->pc, true, &session->scratch, &frames);
	*info = *known = describe_writer(engine, engine->watchpoints.sites.items[write->index], process, frames.items);
	return engine_announce_sites(engine);
}

/* The thread, with two registers more. */
struct writer {
	struct machine machine;
	const struct machine *thread;
	struct saved_word before, after;
};

static const struct reason *read_register(const struct machine *machine, unsigned number, unsigned word,
                                          uint64_t *value)
{
	const struct writer *writer = CONTAINER_OF(machine, const struct writer, machine);
	if (number != REGISTER_OLD_BYTES && number != REGISTER_NEW_BYTES)
		return machine_register(writer->thread, number, word, value);
	const struct saved_word *bytes = number == REGISTER_OLD_BYTES ? &writer->before : &writer->after;
	*value = bytes->word;
	return bytes->reason;
}

static size_t read_memory(const struct machine *machine, uint64_t address, void *bytes, size_t size)
{
	const struct machine *thread = CONTAINER_OF(machine, const struct writer, machine)->thread;
	return thread->read_memory(thread, address, bytes, size);
}

static struct saved_word old_bytes(const struct session *session, const struct watched_bytes *watched, uint64_t time)
{
	if (watched->losses_known != session->windows_opened || watched->written_at < session->distrust_until)
		return (struct saved_word){ .reason = UNREACHABLE("the write before may have been lost") };
	if (time < watched->sure_from)
		return (struct saved_word){ .reason = UNREACHABLE("the write came as the recording began") };
	return (struct saved_word){ watched->latest, watched->why_unknown };
}

/* The bytes are read some microseconds after the write, and the other threads run on meanwhile. */
static void note_race(struct session *session, const struct site *site, const struct watched_bytes *watched,
                      const struct firing *firing)
{
	enum { CLOSE_NS = 1000 * 1000 };
	if (watched->writer && watched->writer != firing->thread->tid && firing->time < watched->written_at + CLOSE_NS)
		session_note(session,
		             "%s: threads wrote within a millisecond of each other; unless a lock orders their writes, "
		             "'old' and 'new' may be those of a neighbouring one. The count and the writers are right",
		             site->probe->name);
}

struct error *watchpoint_fire(struct engine *engine, const struct write *write, const struct firing *firing,
                              const struct machine *thread)
{
	struct session *session = engine->session;
	struct process *process = firing->thread->process;
	struct watched_bytes *watched = &process->watched[write->index];
	struct site site = *engine->watchpoints.sites.items[write->index];
	session_advance(session, firing->time);
	struct writer writer = { *thread, thread, old_bytes(session, watched, firing->time),
		                 .after = { write->bytes, write->why_unknown } };
	writer.machine.read_register = read_register;
	writer.machine.read_memory = write->has_memory && thread->read_memory ? read_memory : NULL;
	writer.machine.bias = watched->bias;
	note_race(session, &site, watched, firing);
	*watched = (struct watched_bytes){ watched->address,
		                           watched->bias,
		                           write->bytes,
		                           write->why_unknown,
		                           .losses_known = session->windows_opened,
		                           .writer = firing->thread->tid,
		                           .written_at = firing->time };
	if (!site.probe->request->spec->marks.count) /* a span has sites of its own */
		TRY(find_writer(engine, write, process, &site.info));
	struct interpreter interpreter = interpreter_of(&writer.machine);
	return site_fire(session, &site, firing, &interpreter.reader, writer.machine.bias);
}

void watchpoints_note_refusal(struct engine *engine, int code)
{
	if (code != ESRCH)
		session_note(engine->session, "a watchpoint could not be set (%s), so writes will be missing; %s",
		             strerror(code),
		             code == ENOSPC ? "end any debugger or profiler that holds the processor's others, or use "
		                              "--engine ptrace"
		             : code == EMFILE ? "raise 'ulimit -Hn'"
		                              : "this machine may have no debug registers");
}

void watchpoints_note_silence(struct engine *engine)
{
	const site_list *sites = &engine->watchpoints.sites;
	for (size_t i = 0; i < sites->count; i++) {
		const struct probe *probe = sites->items[i]->probe;
		if (!engine->watchpoints.was_set[i])
			session_note(engine->session,
			             "no hits of %s: no recorded process had %s mapped; another copy of it may be in "
			             "use: name that with -x",
			             probe->name, probe->image->path);
		else if (!engine->session->probe_has_fired.items[probe->number] && !engine->session->totals.hits)
			session_note(engine->session, "no hits of %s: it was watched, and no recorded thread wrote it",
			             probe->name);
	}
}
