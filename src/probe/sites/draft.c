#include "probe/sites/draft.h"

#include "dwarf/code/frame.h"
#include "dwarf/code/traced_frames.h"
#include "dwarf/source_frames.h"
#include "image/loader/thread_local.h"
#include "probe/places/advice.h"

struct draft *draft_add(struct drafts *drafts, const struct probe *probe, enum site_role role, struct routine *routine,
                        uint64_t address, const char *func)
{
	struct draft *draft = ARENA_NEW(drafts->arena, struct draft);
	draft->routine = routine;
	draft->serves = routine;
	draft->site = (struct site){
		.role = role, .id = ++drafts->last_id, .probe = probe, .func = func, .address = address
	};
	draft->site.host.image = routine->image;
	PUSH(drafts->arena, &drafts->all, draft);
	return draft;
}

const struct expr *first_argument(struct arena *arena, const struct arch *arch)
{
	struct signature signature = { .result = &type_void };
	const struct location *place;
	PUSH(arena, &signature.parameters, &raw_word);
	arch->place_parameters(arena, &signature, &place);
	return location_read(arena, place, 64);
}

/* The frame and the image's own data are always there. */
struct site_memory {
	struct sure_memory sure;
	const struct draft *draft;
	struct arena scratch;
	bool has_cfa; /* which is looked up on first use */
	const struct expr *cfa;
};

static bool is_in_frame(struct site_memory *memory, const struct expr *base, int64_t start, int64_t end)
{
	enum { LARGEST_FRAME = 1 << 20, FIRST_ARGUMENTS = 32 };
	const struct draft *draft = memory->draft;
	if (!memory->has_cfa && !draft->site.after_return && !draft->site.event && !draft->site.watched_size)
		memory->cfa = frame_cfa_at(&memory->scratch, draft->routine, draft->site.address);
	memory->has_cfa = true;
	int64_t cfa = 0;
	if (!memory->cfa || !expr_equal(base, expr_base(memory->cfa, &cfa)))
		return false;
	const struct arch *arch = draft->routine->image->arch;
	bool is_sp = expr_is_register(base, arch->sp);
	return start <= end && end <= cfa + FIRST_ARGUMENTS &&
	       start >= (is_sp ? -(int64_t)arch->red_zone : -LARGEST_FRAME);
}

static bool is_always_mapped(struct sure_memory *sure, const struct expr *base, int64_t start, int64_t end)
{
	struct site_memory *memory = CONTAINER_OF(sure, struct site_memory, sure);
	if (base->kind != EXPR_ADDRESS)
		return is_in_frame(memory, base, start, end);
	const struct image *image = memory->draft->routine->image;
	const struct segment *segment = image_segment_at(image, base->number + (uint64_t)start);
	return segment && segment == image_segment_at(image, base->number + (uint64_t)end - 1);
}

static void describe_host(struct arena *arena, struct draft *draft)
{
	struct host_function *host = &draft->site.host;
	const struct routine *routine = draft->routine;
	host->name = draft->site.watched_size ? draft->site.probe->name
	             : draft->site.event      ? draft->site.event->name
	                                      : arena_strdup(arena, instance_name(arena, &routine->self));
	host->entry = routine->entry;
	FOR_EACH(range, &routine->self.ranges) {
		if (range->start <= draft->site.address && draft->site.address < range->end) {
			host->start = range->start;
			host->end = range->end;
		}
	}
	host->less_optimisation =
		draft->trees.readings.count ? advice_to_rebuild(arena, routine, REBUILD_LESS_OPTIMISED) : "";
}

struct thread_local_replacer {
	struct rewriter rewriter;
	struct image *image;
	const struct expr *block; /* on first use */
};

static const struct expr *replace_thread_local(struct rewriter *rewriter, const struct expr *expr)
{
	struct thread_local_replacer *replacer = CONTAINER_OF(rewriter, struct thread_local_replacer, rewriter);
	if (expr->kind != EXPR_TLS)
		return NULL;
	if (!replacer->block)
		replacer->block = thread_local_block(rewriter->arena, replacer->image);
	return expr_with(rewriter->arena, OP_ADD, replacer->block, expr->number);
}

void draft_finish(struct arena *arena, const struct abilities *abilities, struct draft *draft)
{
	struct site_memory memory = { .sure = { is_always_mapped }, .draft = draft };
	draft->site.capture = capture_compile(arena, &draft->trees, &memory.sure);
	if (abilities->has_recorder && !abilities->finds_thread_locals &&
	    capture_has_step(draft->site.capture, STEP_TLS)) {
		struct thread_local_replacer replacer = { { arena, replace_thread_local },
			                                  draft->routine->image,
			                                  NULL };
		site_trees_rewrite(&draft->trees, &replacer.rewriter, NULL);
		draft->site.capture = capture_compile(arena, &draft->trees, &memory.sure);
	}
	arena_free(&memory.scratch);
	draft->site.func = arena_strdup(arena, draft->site.func);
	describe_host(arena, draft);
}

void draft_read_caller(struct draft *draft)
{
	struct image *image = draft->routine->image;
	if (image->kind != IMAGE_PROGRAM || !site_takes_stack(&draft->site) || draft->trees.return_address)
		return;
	const struct frame_rules *rules = draft->site.watched_size ? NULL : traced_rules(image, draft->site.address);
	draft->trees.return_address = rules ? rules->caller[image->arch->pc] : NULL;
}

void draft_name_own_frames(struct arena *arena, struct draft *draft)
{
	struct site *site = &draft->site;
	if (!site_takes_stack(site) || site->is_fixed || site->event || site->watched_size || site->after_return)
		return;
	const struct instance *own = draft->point ? draft->point->instance : &draft->routine->self;
	const struct instance *copy = instance_at(draft->routine, site->address);
	if (!own->has_die || !copy || copy == own)
		return;
	/* A return has no point. It is where the routine calls the copy. */
	while (copy->parent && copy->parent->parent)
		copy = copy->parent;
	site->own_frames =
		source_frames(arena, own, draft->point ? point_position(draft->point) : instance_called_from(copy));
}

void draft_read_unlinked_caller(struct arena *arena, struct draft *draft)
{
	struct routine *routine = draft->routine;
	const struct arch *arch = routine->image->arch;
	const struct site *site = &draft->site;
	int64_t depth;
	if (routine->image->kind == IMAGE_PROGRAM || arch->link == arch->pc || site->event || site->after_return ||
	    !site_takes_stack(site) || traced_depth(routine, site->address, arch->frame_pointer, &depth))
		return;
	const struct frame_rules *rules =
		site->address == routine->entry ? NULL : traced_rules(routine->image, site->address);
	const struct expr *link = site->address == routine->entry ? expr_register(arena, arch->link)
	                          : rules                         ? rules->caller[arch->link]
	                                                          : NULL;
	/* In the kernel, a signature takes the place of ones. */
	draft->trees.return_address = link ? expr_with(arena, OP_OR, link, ~arch->code_address_mask) : NULL;
}

bool drafts_can_compute(const struct drafts *drafts, const struct probe *probe, struct routine *routine,
                        uint64_t address, const struct expr *expr)
{
	AUTO_ARENA struct arena scratch = { 0 };
	const struct abilities *abilities = drafts->context.abilities;
	struct draft trial = { .site = { .role = SITE_TAIL_CALL, .probe = probe, .address = address },
		               .routine = routine,
		               .trees.guard = expr };
	trial.site.host.image = routine->image;
	draft_finish(&scratch, abilities, &trial);
	step_gaps unreadable = abilities->unreadable_steps ? abilities->unreadable_steps(&scratch, &trial.site,
	                                                                                 drafts->options->string_size)
	                                                   : NULL;
	return !capture_gaps(&scratch, trial.site.capture, unreadable)[trial.site.capture->guard];
}
