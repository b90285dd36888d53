#include "tracefs/lower/fetch.h"

#include "image/kernel/kernel.h"
#include "tracefs/lower/definition.h"

#define BY_PTRACE "; --engine ptrace can"

/* Before 5.16, perf's buffer for a hit has 2,048 bytes. A larger hit is dropped uncounted, and the kernel warns. */
unsigned fetch_max_bytes(void)
{
	static unsigned most;
	if (!most)
		most = kernel_is_at_least(5, 16) ? 3072 : 2040;
	return most;
}

static const char *global_text(struct arena *arena, const struct site *site, uint64_t address)
{
	struct image *image = site_image(site);
	if (image->kind != IMAGE_PROGRAM) {
		const char *name = kernel_name_data(arena, image, address);
		return name && definition_is_word(name, "_.+-") ? arena_printf(arena, "@%s", name) : NULL;
	}
	/* The kernel adds N to the probe's address less its file offset. */
	const struct segment *code = image_segment_at(image, site->address);
	uint64_t distance = code ? address - (code->address - code->file_offset) : UINT64_MAX;
	return distance <= INT32_MAX ? arena_printf(arena, "@+%" PRIu64, distance) : NULL;
}

static const char *refuse(const struct reason **why_not, const struct site *site, const char *what, struct arena *arena)
{
	*why_not = reason_printf(arena, REASON_UNREACHABLE, "the kernel's probes cannot read %s%s", what,
	                         site_image(site)->kind == IMAGE_PROGRAM ? BY_PTRACE : "");
	return NULL;
}

static const char *step_text(struct arena *arena, const struct site *site, step_id id, unsigned loads,
                             const struct reason **why_not);

/* `loads` counts those that this one is the address of. */
static const char *access_text(struct arena *arena, const struct site *site, const struct access *access,
                               unsigned loads, const struct reason **why_not)
{
	const struct step *base = &site->capture->steps[access->base];
	int64_t offset = access->offset;
	if (offset != (int32_t)offset)
		return refuse(why_not, site, "memory at a computed address", arena);
	if (loads >= FETCH_MAX_LOADS)
		return refuse(why_not, site, "through so many pointers", arena);
	if (base->kind == STEP_CONSTANT)
		return arena_printf(arena, "@0x%" PRIx64, base->constant + (uint64_t)offset);
	if (base->kind == STEP_ADDRESS) {
		const char *global = global_text(arena, site, base->constant + (uint64_t)offset);
		return global ? global : refuse(why_not, site, "this global", arena);
	}
	const char *inner = step_text(arena, site, access->base, loads + 1, why_not);
	bool is_user = access->space == SPACE_USER && site_image(site)->kind != IMAGE_PROGRAM;
	return inner ? arena_printf(arena, "%c%s%" PRId64 "(%s)", offset < 0 ? '-' : '+', is_user ? "u" : "",
	                            offset < 0 ? -offset : offset, inner)
	             : NULL;
}

static const char *step_text(struct arena *arena, const struct site *site, step_id id, unsigned loads,
                             const struct reason **why_not)
{
	const struct step *step = &site->capture->steps[id];
	if (step->kind == STEP_REGISTER) {
		const struct register_info *info = arch_register(site_image(site)->arch, step->reg.number);
		if (info && info->fetchable && step->reg.word == 0)
			return arena_printf(arena, "%%%s", info->name);
		if (step->reg.number == REGISTER_CURRENT_TASK)
			return refuse(why_not, site, "current without BPF", arena);
		if (step->reg.number == site_image(site)->arch->thread_pointer)
			return refuse(why_not, site, "a thread-local variable", arena);
		return refuse(why_not, site, arena_printf(arena, "%%%s", info ? info->name : "?"), arena);
	}
	if (step->kind == STEP_TLS)
		return refuse(why_not, site, "a thread-local variable", arena);
	if (step->kind != STEP_LOAD || (loads && step->load.size != 8))
		return refuse(why_not, site, "memory at a computed address", arena);
	return access_text(arena, site, &step->load, loads, why_not);
}

static const char *if_short(struct arena *arena, const struct site *site, const char *text,
                            const struct reason **why_not)
{
	if (text && strlen(text) + strlen(":x64[64]") > FETCH_MAX_LENGTH)
		return refuse(why_not, site, "through so many pointers", arena);
	return text;
}

const char *fetch_of_step(struct arena *arena, const struct site *site, step_id id, const struct reason **why_not)
{
	return if_short(arena, site, step_text(arena, site, id, 0, why_not), why_not);
}

const char *fetch_of_access(struct arena *arena, const struct site *site, const struct access *access,
                            const struct reason **why_not)
{
	return if_short(arena, site, access_text(arena, site, access, 0, why_not), why_not);
}
