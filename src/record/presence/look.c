#include "record/presence/look.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/proc.h"
#include "image/loader/loaded.h"

/* A process, as it is for a moment. */
struct inspected {
	struct arena arena;
	int32_t pid;
	maps_lines lines;
	int memory;
	placed_jumps jumps; /* sorted */
};

static void inspected_free(struct inspected *process)
{
	close_descriptor(&process->memory);
	arena_free(&process->arena);
}

static struct inspected inspect(int32_t pid, int access)
{
	struct inspected process = { .pid = pid };
	error_free(maps_read(&process.arena, pid, &process.lines));
	process.memory = proc_open_memory(proc_living_thread(pid), access);
	return process;
}

static bool is_probed_inode(const struct presence *presence, uint64_t inode)
{
	FOR_EACH(file, &presence->files)
		if (image_has_inode(file->image, inode))
			return true;
	return false;
}

bool presence_is_namesake(const struct presence *presence, const struct probed_file *file, const struct maps_line *line)
{
	return !file->may_be_rebuilt && line->mapping.executable && same_text(line->path, file->image->path) &&
	       !is_probed_inode(presence, line->inode);
}

/* Neighbouring addresses share one read. */
struct code_page {
	uint64_t start;
	ssize_t size;
	uint8_t bytes[4096];
};

/* NULL if it cannot be read. */
static const uint8_t *code_at_address(const struct inspected *process, struct code_page *page, uint64_t address)
{
	uint64_t start = address / sizeof(page->bytes) * sizeof(page->bytes);
	if (page->start != start)
		page->size = pread(process->memory, page->bytes, sizeof(page->bytes), (off_t)start);
	page->start = start;
	return page->size == sizeof(page->bytes) ? page->bytes + (address - start) : NULL;
}

static bool is_breakpoint(const uint8_t *code)
{
	return code && live_is_breakpoint(code);
}

static bool has_jump_for(const struct inspected *process, struct code_page *page, uint64_t address)
{
	size_t count = COUNT_UP_TO(&process->jumps, address);
	const struct placed_jump *jump = count ? &process->jumps.items[count - 1] : NULL;
	const uint8_t *code = jump && address < jump->end ? code_at_address(process, page, jump->start) : NULL;
	return code && memcmp(code, jump->bytes, jump->size) == 0;
}

/* The kernel does not know the copy, and would give the thread that reaches it a SIGTRAP. */
static void remove_copied_breakpoint(const struct inspected *process, const struct probed_address *probed,
                                     uint64_t bias)
{
	if (proc_status_field(process->pid, "TracerPid", 10))
		return; /* then it may be a debugger's */
	ssize_t written = pwrite(process->memory, probed->original, live_arch_of_host()->breakpoint_size,
	                         (off_t)(bias + probed->address));
	(void)written; /* the note names the danger either way */
}

static enum cause cause_at(const struct presence *presence, const struct probed_file *file,
                           const struct maps_line *line)
{
	if (line->shared && image_has_inode(file->image, line->inode))
		return CAUSE_SHARED;
	if (presence->mend)
		return CAUSE_PATCHED; /* or the engine will put it back */
	if (!image_has_inode(file->image, line->inode))
		return CAUSE_MOVED;
	if (line->writable)
		return CAUSE_WRITABLE;
	return file->is_in_overlay && !file->seen_in ? CAUSE_COPIED_UP : CAUSE_GONE;
}

/* A loaded copy of a file, or with `only`, one mapping of a part of it. */
struct copy {
	uint64_t bias;
	const struct maps_line *only;
};

/* Memory that the program is still filling with a copy of its code. */
static bool is_being_moved(const struct probed_file *file, const struct maps_line *line)
{
	return line->writable && !image_has_inode(file->image, line->inode);
}

static void look_at_copy(const struct presence *presence, const struct probed_file *file,
                         const struct inspected *process, struct copy copy, struct finding *finding)
{
	struct code_page page = { .start = UINT64_MAX };
	FOR_EACH(probed, &file->addresses) {
		uint64_t address = copy.bias + probed->address;
		const struct maps_line *line = maps_line_at(&process->lines, address);
		bool is_code = line && line->mapping.executable && (!copy.only || line == copy.only);
		if (is_code && has_jump_for(process, &page, address)) {
			finding->present++;
			continue;
		}
		const uint8_t *code = is_code ? code_at_address(process, &page, address) : NULL;
		if (!code || (presence->mend && !is_breakpoint(code) && is_being_moved(file, line) && !*code))
			continue;
		enum cause cause = presence->mend && copy.only ? CAUSE_MAPPED_AGAIN : cause_at(presence, file, line);
		if (is_breakpoint(code) && cause != CAUSE_MOVED) {
			finding->present++;
			continue;
		}
		if (is_breakpoint(code) && image_has_code_in(file->image, process->memory, probed->address, address))
			remove_copied_breakpoint(process, probed, copy.bias);
		finding->absent++;
		finding->cause = cause;
	}
}

/* The bias that the code in this mapping has, if it has any. */
static bool bias_of_line(const struct probed_file *file, const struct maps_line *line, uint64_t *bias)
{
	const struct mapping *mapping = &line->mapping;
	FOR_EACH(segment, &file->image->segments) {
		*bias = mapping_bias(mapping, segment);
		if (mapping->executable && segment->executable && mapping_holds_part_of(mapping, segment))
			return true;
	}
	return false;
}

static struct finding look_at_file(const struct presence *presence, struct probed_file *file, struct inspected *process)
{
	struct finding finding = { 0 };
	if (file->is_retired)
		return finding;
	address_list biases = image_load_biases(&process->arena, process->pid, &process->lines, file->image);
	file->was_mapped |= biases.count > 0;
	FOR_EACH(line, &process->lines) {
		uint64_t bias;
		if (presence_is_namesake(presence, file, line))
			finding.cause = CAUSE_OTHER_FILE;
		else if (maps_line_is_of(process->pid, line, file->image) && bias_of_line(file, line, &bias) &&
		         !number_list_has(&biases, bias))
			look_at_copy(presence, file, process, (struct copy){ bias, line }, &finding);
	}
	FOR_EACH(bias, &biases)
		look_at_copy(presence, file, process, (struct copy){ *bias, NULL }, &finding);
	if (finding.present && !finding.cause)
		file->seen_in = process->pid;
	/* What has been said needs no second look, unless it can be mended. */
	if (finding.cause != CAUSE_PATCHED && (file->causes_said >> finding.cause & 1))
		finding.cause = CAUSE_NONE;
	return finding;
}

bool presence_look(const struct presence *presence, int32_t pid, struct finding *findings)
{
	CLEANUP(inspected_free) struct inspected process = inspect(pid, presence->mend ? O_RDONLY : O_RDWR);
	bool has_cause = false;
	if (presence->list_jumps)
		presence->list_jumps(presence->context, pid, &process.arena, &process.jumps);
	SORT(&process.jumps, compare_leading_u64);
	for (size_t i = 0; i < presence->files.count; i++) {
		findings[i] = look_at_file(presence, &presence->files.items[i], &process);
		has_cause |= findings[i].cause != CAUSE_NONE;
	}
	return has_cause;
}

struct error *presence_check_untraced(const struct presence *presence, int32_t pid)
{
	uint64_t tracer = presence->files.count ? proc_status_field(pid, "TracerPid", 10) : 0;
	if (!tracer)
		return NULL;
	CLEANUP(inspected_free) struct inspected process = inspect(pid, O_RDONLY);
	struct code_page page = { .start = UINT64_MAX };
	FOR_EACH(file, &presence->files) {
		address_list biases = image_load_biases(&process.arena, pid, &process.lines, file->image);
		FOR_EACH(bias, &biases)
			FOR_EACH(probed, &file->addresses)
				if (is_breakpoint(code_at_address(&process, &page, *bias + probed->address)))
					return error_hint(error_new("another tracer, process %" PRIu64
					                            ", has a breakpoint in process %d at 0x%" PRIx64
					                            " of %s, and a probe there would break both",
					                            tracer, pid, probed->address, file->image->path),
					                  "end that debugger or recording, or probe another place; if "
					                  "you did not ask "
					                  "for that file, --no-throws leaves its hidden probes out");
	}
	return NULL;
}
