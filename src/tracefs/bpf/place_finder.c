#include "tracefs/bpf/place_finder.h"

#include <stdio.h>

enum { KEY_AT = AT_SCRATCH + 16, DESCRIPTOR_AT = KEY_AT + (int)offsetof(struct place_key, descriptor) };
enum { FIRED = R7, UPROBE = R8 };

struct place_key place_key_in_file(int descriptor, uint64_t offset)
{
	struct place_key key = { .address = offset };
	char digits[16] = "";
	snprintf(digits, sizeof(digits), "%d", descriptor);
	memcpy(key.descriptor, digits, sizeof(key.descriptor) - 1);
	return key;
}

/* A kprobe's registers are as they would be after a breakpoint, whichever way the kernel came to them. */
static void get_fired_address(struct assembly *code, const struct event_code *event)
{
	const struct arch *arch = arch_of_host();
	if (event->is_tracepoint) {
		asm_set(code, FIRED, event->places.items[0].entry.linked_at + event->kernel_bias);
	} else if (event->after_return) {
		asm_move(code, R1, CONTEXT);
		asm_call(code, BPF_FUNC_get_func_ip);
		asm_move(code, FIRED, R0);
	} else {
		asm_load(code, 8, FIRED, CONTEXT, saved_register_index(arch, arch->pc) * 8);
		asm_apply_constant(code, BPF_SUB, FIRED, event->in_kernel ? (int32_t)arch->kernel.kprobe_advance : 0);
	}
	asm_store(code, 8, R10, AT_FIRED, FIRED);
}

static void set_word(struct assembly *code, int at, const void *word)
{
	asm_set(code, R1, read_number(word, sizeof(uint64_t)));
	asm_store(code, 8, R10, at, R1);
}

static void get_uprobe_key(struct assembly *code, struct kernel_structs *structs, const struct event_code *event,
                           struct label *is_unplaced)
{
	asm_call(code, BPF_FUNC_get_current_task_btf);
	asm_load(code, 8, R0, R0, kernel_offset(structs, "task_struct", "utask"));
	asm_jump_if_constant(code, R0, BPF_JEQ, 0, is_unplaced);
	asm_load(code, 8, UPROBE, R0, kernel_offset(structs, "uprobe_task", "vaddr"));
	compile_kernel_read(code, 8, R0, UPROBE, kernel_offset(structs, "uprobe_dispatch_data", "bp_addr"));
	asm_jump_if(code, R0, BPF_JNE, FIRED, is_unplaced);
	compile_kernel_read(code, 8, UPROBE, UPROBE, kernel_offset(structs, "uprobe_dispatch_data", "tu"));
	compile_kernel_read(code, 8, R0, UPROBE, kernel_offset(structs, "trace_uprobe", "offset"));
	asm_store(code, 8, R10, KEY_AT, R0);
	if (!event->has_several_files) {
		set_word(code, DESCRIPTOR_AT, event->places.items[0].key.descriptor);
		return;
	}
	asm_store_constant(code, 8, R10, DESCRIPTOR_AT, 0);
	compile_kernel_read(code, 8, R3, UPROBE, kernel_offset(structs, "trace_uprobe", "filename"));
	asm_apply_constant(code, BPF_ADD, R3, (int32_t)strlen("/proc/self/fd/"));
	asm_address(code, R1, R10, DESCRIPTOR_AT);
	asm_set(code, R2, MEMBER_SIZE(struct place_key, descriptor));
	asm_call(code, BPF_FUNC_probe_read_kernel_str);
}

static void look_up(struct assembly *code, struct kernel_structs *structs, const struct event_code *event,
                    struct label *leave)
{
	struct label is_unplaced = { 0 }, is_found = { 0 };
	if (event->in_kernel) {
		asm_store(code, 8, R10, KEY_AT, FIRED);
		asm_store_constant(code, 8, R10, DESCRIPTOR_AT, 0);
	} else {
		get_uprobe_key(code, structs, event, &is_unplaced);
	}
	asm_map(code, R1, MAP_PLACES);
	asm_address(code, R2, R10, KEY_AT);
	asm_call(code, BPF_FUNC_map_lookup_elem);
	asm_jump_if_constant(code, R0, BPF_JNE, 0, &is_found);
	asm_bind(code, &is_unplaced);
	asm_map_value(code, R1, MAP_CONTROL);
	asm_set(code, R2, 1);
	asm_atomic(code, BPF_ADD, R1, offsetof(struct control_block, unplaced), R2);
	asm_jump(code, leave);
	asm_bind(code, &is_found);
	for (int at = 0; at < (int)sizeof(struct place_entry); at += 8) {
		asm_load(code, 8, R1, R0, at);
		asm_store(code, 8, R10, AT_PLACE + at, R1);
	}
}

void compile_place_finder(struct assembly *code, struct kernel_structs *structs, const struct event_code *event,
                          struct label *leave)
{
	get_fired_address(code, event);
	if (event->place_count > 1) {
		look_up(code, structs, event, leave);
		return;
	}
	for (int at = 0; at < (int)sizeof(struct place_entry); at += 8)
		set_word(code, AT_PLACE + at, (const char *)&event->places.items[0].entry + at);
}
