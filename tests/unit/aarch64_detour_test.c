/* arm64's emulation and detours against the processor itself, which steps a child through each instruction in place. */
#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/aarch64/live/thread.h"
#include "unit.h"

enum { FLAGS_AT = 28, HAS_POINTER_AUTHENTICATION = 1 << 30 };
enum { NEAR = 0x100000, FAR = 0x10000000, SPACE_SIZE = FAR + 0x10000 };

struct child {
	pid_t pid;
	uint64_t code; /* where the instruction is */
	struct thread_registers start;
};

static uint64_t random_word(void)
{
	return (uint64_t)mrand48() << 32 ^ (uint32_t)mrand48();
}

static struct child start_child(void)
{
	char *space = mmap(NULL, SPACE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	ck_assert_ptr_ne(space, MAP_FAILED);
	struct child child = { .pid = fork(), .code = (uintptr_t)space + 0x1230 };
	if (!child.pid) {
		ptrace(PTRACE_TRACEME, 0, 0L, 0L);
		_exit(raise(SIGSTOP));
	}
	ck_assert_int_eq(waitpid(child.pid, NULL, 0), child.pid);
	ck_assert(ptrace(PTRACE_SETOPTIONS, child.pid, 0L, (long)PTRACE_O_EXITKILL) == 0);
	ck_assert(get_register_set(child.pid, NT_PRSTATUS, &child.start, GENERAL_SIZE));
	move_pc(&child.start, child.code);
	return child;
}

static void write_code(const struct child *child, uint64_t address, const void *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(long))
		ck_assert(ptrace(PTRACE_POKETEXT, child->pid, address + at, read_number((const char *)bytes + at, 8)) ==
		          0);
}

static struct thread_registers step(const struct child *child, struct thread_registers general)
{
	int status;
	bool has_stepped = set_register_set(child->pid, NT_PRSTATUS, &general, GENERAL_SIZE) &&
	                   ptrace(PTRACE_SINGLESTEP, child->pid, 0L, 0L) == 0 && waitpid(child->pid, &status, 0) > 0 &&
	                   WSTOPSIG(status) == SIGTRAP &&
	                   get_register_set(child->pid, NT_PRSTATUS, &general, GENERAL_SIZE);
	ck_assert(has_stepped);
	return general;
}

static struct thread_registers step_in_place(const struct child *child, uint32_t word, struct thread_registers general)
{
	write_code(child, child->code, &(uint64_t){ word }, sizeof(uint64_t));
	return step(child, general);
}

/* Many are zero in one half or both, and all could be branched to. */
static struct thread_registers random_registers(const struct child *child)
{
	static const uint64_t masks[] = { 0, 0xfffffffc, 0xff007fff00000000, 0xff007ffffffffffc };
	struct thread_registers general = child->start;
	for (unsigned i = 0; i <= AARCH64_LR; i++)
		general.words[i] = random_word() & masks[lrand48() % COUNT_OF(masks)];
	general.words[AARCH64_PSTATE] = (uint64_t)(lrand48() % 16) << FLAGS_AT;
	return general;
}

static void assert_same(uint32_t word, const struct thread_registers *got, const struct thread_registers *wanted)
{
	for (unsigned i = 0; i <= AARCH64_PSTATE; i++) {
		unsigned shift = i == AARCH64_PSTATE ? FLAGS_AT : 0;
		if (got->words[i] >> shift != wanted->words[i] >> shift)
			ck_abort_msg("%08x leaves 0x%" PRIx64 " in %s, not 0x%" PRIx64, word, got->words[i],
			             aarch64_registers[i].name, wanted->words[i]);
	}
}

UNIT_TEST(emulated_instructions_do_what_the_processor_does)
{
	static const struct {
		uint32_t bits, free;
	} kinds[] = {
		{ 0x14000000, 0x83ffffff }, /* b, bl */
		{ 0x54000000, 0x00ffffef }, /* b.cond */
		{ 0x34000000, 0x81ffffff }, /* cbz, cbnz */
		{ 0x36000000, 0x81ffffff }, /* tbz, tbnz */
		{ 0x10000000, 0xe0ffffff }, /* adr, adrp */
		{ 0xd63f0000, 0x000003e0 }, /* blr */
	};
	struct child child = start_child();
	for (size_t i = 0; i < 300 * COUNT_OF(kinds); i++) {
		uint32_t word =
			kinds[i % COUNT_OF(kinds)].bits | (kinds[i % COUNT_OF(kinds)].free & (uint32_t)random_word());
		struct thread_registers emulated = random_registers(&child),
					real = step_in_place(&child, word, emulated);
		ck_assert(host_live_arch.emulate((const uint8_t *)&word, &emulated));
		assert_same(word, &emulated, &real);
	}
}

/* As the engine does it. */
static struct thread_registers run_detour(const struct child *child, uint32_t word, uint64_t distance,
                                          struct thread_registers general)
{
	struct detour detour;
	uint64_t to = child->code + distance, *pc = &general.words[AARCH64_PC];
	ck_assert(!host_live_arch.emulate((const uint8_t *)&word, &general));
	ck_assert(host_live_arch.make_detour((const uint8_t *)&word, sizeof(word), child->code, to, &detour));
	write_code(child, to, detour.bytes, DETOUR_SIZE);
	*pc = to;
	for (const struct detour_point *point = detour.points; *pc - to < DETOUR_SIZE; point++) {
		ck_assert(point < detour.points + detour.point_count && point->offset == *pc - to);
		if (detour.trap_back && point->offset == detour.trap_back)
			*pc = point->pc;
		else
			general = step(child, general);
	}
	return general;
}

static void compare_detours(const struct child *child, uint32_t word, struct thread_registers general)
{
	struct thread_registers real = step_in_place(child, word, general);
	struct thread_registers near = run_detour(child, word, NEAR, general),
				far = run_detour(child, word, FAR, general);
	assert_same(word, &near, &real);
	assert_same(word, &far, &real);
}

UNIT_TEST(a_detour_does_what_its_instruction_does_from_any_distance)
{
	static const uint32_t words[] = {
		0xab110210, /* adds x16, x16, x17 */
		0xa9bf7bfd, /* stp x29, x30, [sp, -16]! */
		0xd503245f, /* bti c */
		0xd503233f, /* paciasp */
		0xd53bd040, /* mrs x0, tpidr_el0 */
		0xd61f0220, /* br x17 */
		0xd65f03c0, /* ret */
	};
	struct child child = start_child();
	for (size_t i = 0; i < COUNT_OF(words); i++)
		compare_detours(&child, words[i], random_registers(&child));
}

UNIT_TEST(a_signed_call_or_return_is_authenticated_in_its_detour)
{
	static const struct {
		uint32_t signing, branch;
	} pairs[] = {
		{ 0xdac10041, 0xd73f0822 }, /* pacia x1, x2; blraa x1, x2 */
		{ 0xdac107e1, 0xd73f0c3f }, /* pacib x1, sp; blrab x1, sp */
		{ 0xdac123e1, 0xd63f083f }, /* paciza x1; blraaz x1 */
		{ 0xdac10041, 0xd71f0822 }, /* pacia x1, x2; braa x1, x2 */
		{ 0xd503233f, 0xd65f0bff }, /* paciasp; retaa */
		{ 0xd503237f, 0xd65f0fff }, /* pacibsp; retab */
	};
	struct child child = start_child();
	for (size_t i = 0; i < COUNT_OF(pairs) && getauxval(AT_HWCAP) & HAS_POINTER_AUTHENTICATION; i++) {
		struct thread_registers general = random_registers(&child);
		general.words[1] = general.words[AARCH64_LR] = child.code + 64;
		general = step_in_place(&child, pairs[i].signing, general);
		move_pc(&general, child.code);
		compare_detours(&child, pairs[i].branch, general);
	}
}

UNIT_TEST(what_depends_on_its_place_gets_no_detour)
{
	static const uint32_t words[] = {
		0x58000040, /* ldr x0, literal */
		0x5c000040, /* ldr d0, literal */
		0xd4000001, /* svc #0 */
		0x1d410440, /* cpym [x0]!, [x1]!, x2! */
		0x19c14440, /* setm [x0]!, x2!, x1 */
		0xd63f0bdf, /* blraaz x30 */
	};
	struct detour detour;
	for (size_t i = 0; i < COUNT_OF(words); i++)
		ck_assert_msg(
			!host_live_arch.make_detour((const uint8_t *)&words[i], sizeof(*words), NEAR, FAR, &detour),
			"%08x", words[i]);
}
