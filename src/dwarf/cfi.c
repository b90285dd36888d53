#include "dwarf/cfi.h"

#include "dwarf/expression.h"
#include "image/changes.h"
#include "image/go/program.h"

static void release_cfi(void *cfi)
{
	dwarf_cfi_end(cfi);
}

/* The caller frees the frame, and must be done with its operations by then. */
static Dwarf_Frame *frame_at(struct image *image, uint64_t address)
{
	struct debug_info *info = debug_info_of(image);
	if (!info->has_cfi) {
		info->has_cfi = true;
		info->eh_frame = image->elf && image->kind == IMAGE_PROGRAM ? dwarf_getcfi_elf(image->elf) : NULL;
		info->debug_frame = dwarf_getcfi(info->dwarf);
		image_on_free(image, release_cfi, info->eh_frame);
	}
	Dwarf_Frame *frame;
	if (dwarf_cfi_addrframe(info->eh_frame, address, &frame) == 0 ||
	    dwarf_cfi_addrframe(info->debug_frame, address, &frame) == 0)
		return frame;
	return NULL;
}

static const struct expr *frame_cfa(struct arena *arena, const struct image *image, Dwarf_Frame *frame)
{
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0)
		return NULL;
	struct expression_context context = { .arena = arena, .arch = image->arch };
	const struct location *location = expression_locate(&context, NULL, ops, count);
	return location->kind == LOCATION_MEMORY ? location->expr : NULL;
}

static const struct expr *go_cfa(struct arena *arena, struct image *image, const struct go_function *function,
                                 uint64_t address)
{
	uint64_t size;
	if (!go_frame_size(&image_go_program(image)->table, function, address, &size))
		return NULL;
	return expr_with(arena, OP_ADD, expr_register(arena, image->arch->sp), size + image->arch->return_address_size);
}

const struct expr *cfi_cfa(struct arena *arena, struct image *image, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *frame = frame_at(image, address);
	struct go_function function;
	if (frame)
		return frame_cfa(arena, image, frame);
	return image_go_function(image, address, &function) ? go_cfa(arena, image, &function, address) : NULL;
}

struct binder {
	struct rewriter rewriter;
	const struct expr *cfa;
};

static const struct expr *replace_cfa(struct rewriter *rewriter, const struct expr *expr)
{
	const struct expr *cfa = CONTAINER_OF(rewriter, struct binder, rewriter)->cfa;
	if (expr->kind != EXPR_REGISTER || expr->number != REGISTER_CFA)
		return NULL;
	return cfa ? cfa : expr_missing(rewriter->arena, UNREACHABLE("no call frame information covers it"));
}

const struct location *cfi_bind(struct arena *arena, const struct location *location, const struct expr *cfa)
{
	struct binder binder = { { arena, replace_cfa }, cfa };
	return location_rewrite(&binder.rewriter, location);
}

static const struct expr *caller_register(struct image *image, Dwarf_Frame *frame, unsigned number,
                                          const struct expr *cfa)
{
	struct arena *arena = &image->arena;
	Dwarf_Op storage[3], *ops;
	size_t count;
	if (dwarf_frame_register(frame, (int)image->arch->registers[number].dwarf_number, storage, &ops, &count) != 0)
		return NULL;
	/*
	 * With no rule, the convention decides: some releases of libdw have the wrong default for %bx. Only the link
	 * register is taken at its word: it has the "same value" until it is saved, and is undefined where a stack
	 * ends.
	 */
	bool is_link = number == image->arch->link && number != image->arch->pc;
	if (count == 0)
		return (is_link ? !ops : image->arch->registers[number].preserved) ? expr_register(arena, number)
		                                                                   : NULL;
	struct expression_context context = { .arena = arena, .arch = image->arch };
	return location_read(arena, cfi_bind(arena, expression_locate(&context, NULL, ops, count), cfa), 64);
}

/* With a link register, Go keeps the return address at the bottom of a frame, if there is one. */
static const struct expr *go_return_address(struct arena *arena, const struct arch *arch, const struct expr *cfa)
{
	const struct expr *sp = expr_register(arena, arch->sp);
	if (arch->return_address_size)
		return expr_load(arena, expr_with(arena, OP_SUBTRACT, cfa, arch->return_address_size), 8, SPACE_OWN);
	return expr_equal(cfa, sp) ? expr_register(arena, arch->link) : expr_load(arena, sp, 8, SPACE_OWN);
}

/* Go's .debug_frame is made from the same table, but does not say where a stack ends. No register outlives a call. */
static struct frame_rules *go_rules(struct image *image, const struct go_function *function, uint64_t address)
{
	static const char *const injected[] = { "runtime.sigpanic0", "runtime.sigpanic", "runtime.asyncPreempt" };
	struct arena *arena = &image->arena;
	const struct arch *arch = image->arch;
	const struct expr *cfa = go_cfa(arena, image, function, address);
	if (!cfa)
		return NULL;
	struct frame_rules *rules = ARENA_NEW(arena, struct frame_rules);
	rules->cfa = rules->caller[arch->sp] = cfa;
	rules->caller[arch->pc] = go_return_address(arena, arch, cfa);
	/* A signal is handled on a stack of its own, and the code that it interrupted is on another. */
	bool starts_handler = same_text(function->name, "runtime.sigtramp") ||
	                      same_text(function->name, "runtime.cgoSigtramp") ||
	                      starts_with(function->name, "runtime.sigreturn");
	rules->is_outermost = function->is_outermost && !starts_handler;
	rules->switches_stacks = starts_handler || (function->switches_stacks && address != function->entry);
	for (size_t i = 0; i < COUNT_OF(injected); i++)
		rules->was_injected |= same_text(function->name, injected[i]);
	if (rules->was_injected && arch->go.injected_size) {
		rules->caller[arch->link] = expr_load(arena, cfa, 8, SPACE_OWN);
		rules->caller[arch->sp] = expr_with(arena, OP_ADD, cfa, arch->go.injected_size);
	}
	return rules;
}

/* The address is that of a return address less one, or else of the code's very start. */
static struct frame_rules *signal_return_rules(struct image *image, uint64_t address)
{
	const struct arch *arch = image->arch;
	const struct signal_return *known = &arch->signal_return;
	struct arena *arena = &image->arena;
	AUTO_FREE uint8_t *code = known->size ? xalloc(known->size) : NULL;
	/* A caller's address comes as the return address minus 1, which is odd. */
	if (!code || !image_read(image, address + address % 2, code, known->size) ||
	    memcmp(code, known->code, known->size) != 0)
		return NULL;
	struct frame_rules *rules = ARENA_NEW(arena, struct frame_rules);
	rules->cfa = expr_register(arena, arch->sp);
	rules->is_signal_frame = true;
	for (unsigned number = 0; number <= arch->pc; number++)
		rules->caller[number] = expr_load(
			arena, expr_with(arena, OP_ADD, rules->cfa, known->registers_at + number * 8), 8, SPACE_OWN);
	return rules;
}

struct frame_rules *cfi_rules_from(struct image *image, uint64_t address, const struct expr *cfa)
{
	const struct arch *arch = image->arch;
	AUTO_FREE Dwarf_Frame *frame = frame_at(image, address);
	if (!frame || !cfa)
		return NULL;
	struct frame_rules *rules = ARENA_NEW(&image->arena, struct frame_rules);
	int return_column = dwarf_frame_info(frame, NULL, NULL, &rules->is_signal_frame);
	rules->cfa = cfa;
	for (unsigned number = 0; number < arch->pc; number++)
		rules->caller[number] = number == arch->sp ? cfa : caller_register(image, frame, number, cfa);
	unsigned holder;
	if (arch_register_from_dwarf(arch, (uint64_t)return_column, &holder))
		rules->caller[arch->pc] =
			arch_code_address(&image->arena, arch, caller_register(image, frame, holder, cfa));
	rules->is_outermost = !rules->caller[arch->pc];
	return rules;
}

const struct frame_rules *cfi_rules(struct image *image, uint64_t address)
{
	struct debug_info *info = debug_info_of(image);
	void **slot = cache_slot(info, &info->frames, &address, sizeof(address));
	if (*slot)
		return *slot;
	if (image_changed_file(image))
		return NULL;
	struct go_function function;
	if (image_go_function(image, address, &function))
		return *slot = go_rules(image, &function, address);
	struct frame_rules *of_signal = signal_return_rules(image, address);
	return *slot = of_signal ? of_signal : cfi_rules_from(image, address, cfi_cfa(info->arena, image, address));
}
