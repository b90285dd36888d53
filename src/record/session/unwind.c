#include "record/session/unwind.h"

#include "dwarf/code/traced_frames.h"
#include "record/process/frame_pointer.h"

enum { MAX_FRAMES = 1024 };

struct frame {
	struct machine machine;
	const struct machine *thread;
	uint64_t registers[MAX_REGISTERS];
	register_set known;
};

static const struct reason *read_register(const struct machine *machine, unsigned number, unsigned word,
                                          uint64_t *value)
{
	const struct frame *frame = CONTAINER_OF(machine, const struct frame, machine);
	if (word || !registers_have(frame->known, number))
		return &reason_optimized_out;
	*value = frame->registers[number];
	return NULL;
}

static size_t read_memory(const struct machine *machine, uint64_t address, void *bytes, size_t size)
{
	const struct machine *thread = CONTAINER_OF(machine, const struct frame, machine)->thread;
	return thread->read_memory(thread, address, bytes, size);
}

static void set_register(struct frame *frame, unsigned number, uint64_t value)
{
	frame->registers[number] = value;
	registers_add(&frame->known, registers_of(number));
}

/* In an epilogue the rules may still name a slot that was popped; the register itself has the value by then. */
static bool is_popped(const struct frame *frame, const struct arch *arch, const struct expr *rule)
{
	uint64_t base;
	return rule->kind == EXPR_LOAD && !expr_evaluate(rule->left, &frame->machine, &base) &&
	       base + rule->number < frame->registers[arch->sp];
}

/* Returns why it cannot be done, or NULL. */
static const struct reason *step(struct frame *frame, const struct arch *arch, const struct frame_rules *rules,
                                 const struct reason *if_unreadable)
{
	struct frame caller = *frame;
	caller.known = NO_REGISTERS;
	for (unsigned number = 0; number <= arch->pc; number++) {
		uint64_t value;
		const struct expr *rule = rules->caller[number];
		const struct reason *reason =
			rule ? expr_evaluate(rule, &frame->machine, &value) : &reason_optimized_out;
		if (!reason)
			set_register(&caller, number, value);
		else if (rule && registers_have(frame->known, number) && is_popped(frame, arch, rule))
			set_register(&caller, number, frame->registers[number]);
		else if (number == arch->pc && registers_have(caller.known, arch->link))
			set_register(&caller, number, caller.registers[arch->link] & arch->code_address_mask);
		else if (number == arch->pc || number == arch->sp)
			return reason->kind == REASON_FAULT ? if_unreadable
			                                    : TRUNCATED("a register that the next frame needs is lost");
	}
	if (caller.registers[arch->sp] <= frame->registers[arch->sp] && !rules->is_signal_frame &&
	    caller.registers[arch->pc] == frame->registers[arch->pc])
		return TRUNCATED("the stack is damaged");
	/* The call has overwritten the caller's own. */
	if (arch->link != arch->pc && !rules->is_signal_frame && !rules->was_injected)
		caller.known = registers_without(caller.known, registers_of(arch->link));
	*frame = caller;
	return NULL;
}

/* Past a call or a write, it is the instruction before that names the frame. Only past a call do its rules hold too. */
enum pc_kind { PC_EXACT, PC_AFTER_CALL, PC_AFTER_WRITE };

static enum pc_kind kind_of_next_pc(const struct frame_rules *rules)
{
	return rules->is_signal_frame || rules->was_injected ? PC_EXACT : PC_AFTER_CALL;
}

/* Returns the rules for the next, or NULL. */
static const struct frame_rules *add_frame(struct namer *namer, struct process *process, uint64_t pc, enum pc_kind kind,
                                           struct arena *arena, frame_list *frames)
{
	uint64_t inside = pc - (kind == PC_AFTER_CALL), linked;
	const struct mapping *mapping = process_code_mapping(namer->processes, process, inside);
	const struct frame_rules *rules = mapping && mapping_link_address(mapping, inside, &linked)
	                                          ? traced_rules(mapping->file->image, linked)
	                                          : NULL;
	/* A signal handler returns to the very start of the code that ends it. */
	name_user_address(namer, process, pc, kind != PC_EXACT && !(rules && rules->is_signal_frame), arena, frames);
	return rules;
}

/* A program that writes a perf map expects to be walked as perf would walk it, and so keeps frame pointers. */
static const struct reason *step_without_rules(struct namer *namer, struct process *process, struct frame *frame,
                                               const struct reason *if_unreadable, struct arena *arena,
                                               frame_list *frames)
{
	const struct arch *arch = arch_of_host();
	if (!registers_have(frame->known, arch->frame_pointer) || !namer_has_perf_map(namer, process))
		return TRUNCATED("no call frame information covers the last frame");
	struct linked_frame link = { .pc = frame->registers[arch->pc],
		                     .sp = frame->registers[arch->sp],
		                     .fp = frame->registers[arch->frame_pointer] };
	if (arch->link != arch->pc && registers_have(frame->known, arch->link))
		link.link = frame->registers[arch->link] & arch->code_address_mask;
	enum frame_step result = frame_pointer_step(namer->processes, process, frame->thread, &link, arena, frames);
	if (result == STEP_UNREADABLE)
		return if_unreadable;
	if (result == STEP_NO_FRAME_POINTER)
		return TRUNCATED("no call frame information covers the last frame, which may have no frame pointer");
	frame->known = NO_REGISTERS;
	set_register(frame, arch->pc, link.pc);
	set_register(frame, arch->sp, link.sp);
	set_register(frame, arch->frame_pointer, link.fp);
	if (!arch->frame_ends_in_record) /* so it is only a bound for the next step of this kind */
		frame->known = registers_without(frame->known, registers_of(arch->sp));
	return NULL;
}

static const struct reason *walk_user(struct namer *namer, struct process *process, const struct stack_source *source,
                                      struct arena *arena, frame_list *frames)
{
	const struct arch *arch = arch_of_host();
	struct frame frame = { .machine = { .read_register = read_register, .read_memory = read_memory },
		               .thread = source->user };
	for (unsigned number = 0; number <= arch->pc; number++) {
		uint64_t value;
		if (!source->user->read_register(source->user, number, 0, &value))
			set_register(&frame, number, value);
	}
	for (enum pc_kind kind = source->is_after_write ? PC_AFTER_WRITE : PC_EXACT; frames->count < MAX_FRAMES;) {
		uint64_t pc = frame.registers[arch->pc];
		if (pc == 0 && kind == PC_AFTER_CALL)
			return NULL;
		const struct frame_rules *rules = add_frame(namer, process, pc, kind, arena, frames);
		const struct mapping *mapping =
			process_mapping(namer->processes, process, pc - (kind == PC_AFTER_CALL));
		if (mapping && mapping->file && mapping->file->image && mapping->file->image->changed_file)
			return TRUNCATED("the last frame's file was changed during the run");
		if (rules && rules->is_outermost)
			return NULL;
		if (rules && rules->switches_stacks)
			return TRUNCATED("the last frame switches from one of Go's stacks to another");
		const struct reason *problem =
			rules ? step(&frame, arch, rules, source->if_unreadable)
			      : step_without_rules(namer, process, &frame, source->if_unreadable, arena, frames);
		if (problem)
			return problem;
		kind = rules ? kind_of_next_pc(rules) : PC_AFTER_CALL;
	}
	return TRUNCATED("it is more than 1024 frames deep");
}

/* Another tool's return probe may have put its trampoline in the caller's place. */
static void add_unlinked_caller(struct namer *namer, uint64_t address, struct arena *arena, frame_list *frames)
{
	frame_list at_address = { 0 };
	name_kernel_address(namer, address, false, arena, &at_address);
	const struct stack_frame *outermost = &at_address.items[at_address.count - 1];
	if (outermost->symbol && outermost->offset == 0 && strstr(outermost->symbol, "trampoline"))
		PUSH(arena, frames, { .address = address, .dso = "[unsure]" });
	else
		name_kernel_address(namer, address, true, arena, frames);
}

/* Gives the innermost frame of the machine the inlined calls and the lines of `own`, unless that is empty. */
static void rename_innermost(struct arena *arena, frame_list *frames, frame_list own)
{
	if (!own.count || !frames->count)
		return;
	const struct stack_frame *routine = frames->items;
	while (routine->inlined)
		routine++;
	frame_list renamed = { 0 };
	FOR_EACH(call, &own) {
		struct stack_frame frame = *routine;
		frame.symbol = call->inlined ? call->symbol : routine->symbol;
		frame.file = call->file;
		frame.line = call->line;
		frame.inlined = call->inlined;
		PUSH(arena, &renamed, frame);
	}
	for (const struct stack_frame *outer = routine + 1; outer < frames->items + frames->count; outer++)
		PUSH(arena, &renamed, *outer);
	*frames = renamed;
}

struct stack unwind(struct namer *namer, struct process *process, const struct stack_source *source,
                    struct arena *arena)
{
	frame_list frames = { 0 };
	for (size_t i = 0; i < source->kernel_depth; i++) {
		name_kernel_address(namer, i == 0 && source->probed_at ? source->probed_at : source->kernel[i],
		                    i > 0 || source->starts_at_return, arena, &frames);
		if (i == 0 && source->unlinked_caller)
			add_unlinked_caller(namer, source->unlinked_caller, arena, &frames);
	}
	const struct reason *reason =
		source->kernel_is_cut ? TRUNCATED("the kernel's part is deeper than kernel.perf_event_max_stack")
				      : NULL;
	if (source->user && !reason)
		reason = walk_user(namer, process, source, arena, &frames);
	rename_innermost(arena, &frames, source->own_frames);
	return (struct stack){ frames.items ? frames.items : ARENA_NEW(arena, struct stack_frame), frames.count,
		               reason };
}

struct stack unwind_to_caller(struct namer *namer, struct process *process, uint64_t pc, frame_list own_frames,
                              uint64_t return_address, struct arena *arena)
{
	enum { WANTED = 2 };
	frame_list frames = { 0 };
	const struct frame_rules *rules = add_frame(namer, process, pc, PC_EXACT, arena, &frames);
	rename_innermost(arena, &frames, own_frames);
	bool is_outermost = rules && rules->is_outermost;
	if (frames.count < WANTED && rules && !is_outermost && !rules->switches_stacks && return_address)
		add_frame(namer, process, return_address, kind_of_next_pc(rules), arena, &frames);
	bool is_whole = frames.count >= WANTED || is_outermost;
	return (struct stack){ frames.items, MIN(frames.count, WANTED),
		               is_whole ? NULL : TRUNCATED("the return address cannot be read") };
}
