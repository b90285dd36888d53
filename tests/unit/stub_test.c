/* The jump engine's stubs against the interpreter, on random programs. They run in this process, on real memory. */
#include <asm/prctl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../bpf/random_program.h"
#include "arch/x86/regs/regs.h"
#include "arch/x86/stub/body.h"
#include "arch/x86/stub/logged.h"
#include "arch/x86/stub/trampoline.h"
#include "unit.h"
#include "value/capture/interpreter.h"
#include "value/capture/values.h"

enum { AREA_SIZE = AREA_HEADER_SIZE + THREAD_BLOCK_SIZE, CODE_SIZE = 4 << 20, RED_ZONE = 128, PLACE = 7 };
/* Wild pointers stay near the world's pages, and so far from these. */
enum { CODE_AT = 0x50000000, AREA_AT = 0x60000000 };

struct trial {
	struct world *world;
	struct stub_site site;
	struct place_layout layout;
	struct area_header *header;
	struct thread_block *block;
	struct stub_code code;
	uint64_t entry; /* of the trampoline, whose one instruction is a ret */
};

static void *map_at(uintptr_t address, size_t size, int access)
{
	void *memory = mmap((void *)address, size, access, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	ck_assert_ptr_ne(memory, MAP_FAILED);
	return memory;
}

static bool read_child(const void *child, uint64_t address, void *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(long))
		memcpy((char *)bytes + at, &(long){ ptrace(PTRACE_PEEKDATA, *(const pid_t *)child, address + at, 0L) },
		       sizeof(long));
	return true;
}

static void load(struct trial *trial, struct world *world)
{
	static const uint8_t return_instruction = 0xc3;
	struct site_trees trees = any_trees(world, 4);
	char *code = map_at(CODE_AT, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC);
	*trial = (struct trial){ world,
		                 { capture_compile(&world->arena, &trees, NULL), .only_reports = true },
		                 .layout = { .sites = &trial->site, .count = 1 },
		                 .header = map_at(AREA_AT, AREA_SIZE, PROT_READ | PROT_WRITE) };
	trial->header->recorder = 1;
	trial->block = (struct thread_block *)((char *)trial->header + AREA_HEADER_SIZE);
	struct assembler assembler = { .arena = &world->arena };
	struct runtime runtime = { { (uintptr_t)trial->header, AREA_SIZE, .has_clock = true },
		                   .scratch = &world->arena };
	stub_lay_out(&world->arena, &runtime.options, &trial->layout);
	runtime_compile(&assembler, &runtime);
	struct code_label body = stub_compile_body(
		&assembler, &runtime, &(struct stub_place){ PLACE, &trial->layout, .context.red_zone = RED_ZONE });
	trial->entry = (uintptr_t)code + assembler.bytes.length;
	struct displaced displaced = { (uintptr_t)code + CODE_SIZE, &return_instruction, 1, &body, PLACE, RED_ZONE };
	ck_assert(trampoline_compile(&assembler, (uintptr_t)code, &displaced, 1) && !assembler.has_failed);
	trial->code = (struct stub_code){ (uintptr_t)code, assembler.bytes.length, assembler.marks, read_child };
	memcpy(code, assembler.bytes.data, assembler.bytes.length);
	buf_free(&assembler.bytes);
	ck_assert_int_eq(syscall(SYS_arch_prctl, ARCH_SET_GS, trial->block), 0);
}

static void fire(const struct trial *trial)
{
	const uint64_t *given = trial->world->registers;
	uint64_t after[WORLD_REGISTERS];
	memcpy(after, given, sizeof(after));
	__asm__ volatile("lea -128(%%rsp), %%rsp; call *%6; lea 128(%%rsp), %%rsp"
	                 : "+a"(after[X86_AX]), "+d"(after[X86_DX]), "+c"(after[X86_CX]), "+b"(after[X86_BX]),
	                   "+S"(after[X86_SI]), "+D"(after[X86_DI])
	                 : "r"(trial->entry)
	                 : "memory");
	ck_assert_mem_eq(after, given, sizeof(after));
}

static volatile sig_atomic_t asks;

static void answer(int signal)
{
	struct thread_block *block = (struct thread_block *)(AREA_AT + AREA_HEADER_SIZE);
	(void)signal;
	asks += block->is_asking != 0;
	block->is_asking = 0;
}

/* A timer stands in for the recorder. */
static void answer_asks(void)
{
	map_at(AREA_AT, AREA_SIZE, PROT_READ | PROT_WRITE);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = answer, .sa_flags = SA_RESTART }, NULL);
	ualarm(1000, 1000);
}

static enum run_verdict run_with(const struct trial *trial, const struct reader *reader, const struct value **values)
{
	struct capture_run run = { .capture = trial->site.capture, .reader = reader, .scratch = &trial->world->arena };
	ck_assert_int_eq(capture_run_keys(&run), RUN_GOES_ON);
	enum run_verdict verdict = capture_run_rest(&run);
	*values = verdict == RUN_GOES_ON ? capture_values(&run) : NULL;
	return verdict;
}

struct tally {
	size_t right, missing, asked, dropped_by_stub, dropped_by_recorder;
};

static void compare(const struct value *value, const struct value *truth, struct tally *tally)
{
	if (value->missing != truth->missing || value->low != truth->low || value->count != truth->count ||
	    value->length != truth->length || !same_text(value->note, truth->note) ||
	    (value->length && memcmp(value->text, truth->text, value->length) != 0))
		ck_abort_msg("%#" PRIx64 " (%s) for %#" PRIx64 " (%s)", value->low, value->note, truth->low,
		             truth->note);
	++*(value->missing ? &tally->missing : &tally->right);
	for (size_t i = 0; i < value->count; i++)
		compare(&value->children[i], &truth->children[i], tally);
}

static void reset(const struct trial *trial)
{
	struct thread_block *block = trial->block;
	block->cursor = block->tail = (uintptr_t)block->ring;
	block->counts = (struct filtered_hits){ 0 };
	block->patience[1] = 1000;
	asks = 0;
}

static void try_hit(const struct trial *trial, struct tally *tally)
{
	const struct thread_block *block = trial->block;
	const struct value *truths, *values;
	struct interpreter interpreter = interpreter_of(&trial->world->machine);
	world_shuffle(trial->world);
	enum run_verdict true_verdict = run_with(trial, &interpreter.reader, &truths);
	reset(trial);
	fire(trial);
	bool is_sent = block->cursor != block->tail;
	ck_assert_uint_eq(block->counts.filtered + block->counts.unjudged + is_sent + asks, 1);
	tally->asked += asks;
	if (!is_sent && !asks) {
		ck_assert_int_eq(true_verdict, block->counts.filtered ? RUN_STOPPED : RUN_UNJUDGED);
		tally->dropped_by_stub++;
	}
	if (!is_sent)
		return;
	struct stub_hit hit = { stub_hit_reader, (const struct stub_record *)block->ring, &trial->site,
		                .called = &(struct called_reads){ .is_listed = false } };
	ck_assert_uint_eq(hit.record->place, PLACE);
	ck_assert_uint_eq(hit.record->size, block->cursor - block->tail);
	ck_assert_int_eq(run_with(trial, &hit.reader, &values), true_verdict);
	tally->dropped_by_recorder += !values;
	for (size_t i = 0; values && i < trial->site.capture->value_count; i++)
		compare(&values[i], &truths[i], tally);
}

UNIT_TEST(a_stub_gives_what_the_interpreter_gives)
{
	enum { PROGRAMS = 500, RUNS_OF_EACH = 12 };
	struct tally tally = { 0 };
	answer_asks();
	for (uint64_t seed = 1; seed <= PROGRAMS; seed++) {
		CLEANUP(world_free) struct world *world = world_new(seed);
		struct trial trial;
		load(&trial, world);
		for (size_t i = 0; i < RUNS_OF_EACH; i++)
			try_hit(&trial, &tally);
	}
	ck_assert_uint_gt(tally.right, PROGRAMS);
	ck_assert_uint_gt(tally.missing, PROGRAMS);
	ck_assert_uint_lt(tally.asked, PROGRAMS * RUNS_OF_EACH / 20);
	ck_assert_uint_gt(tally.dropped_by_stub, 3 * tally.dropped_by_recorder);
}

/* The copy has the record's own size, so that the sanitizers see any read past it. */
static void read_damaged(const struct trial *trial, struct tally *tally)
{
	const struct stub_record *sound = (const struct stub_record *)trial->block->ring;
	AUTO_FREE uint8_t *bytes = memcpy(xalloc(sound->size), sound, sound->size);
	const struct value *values;
	for (int i = 0; i < 4 && trial->layout.fixed_size > sizeof(*sound); i++)
		bytes[sizeof(*sound) + below(trial->world, trial->layout.fixed_size - sizeof(*sound))] ^=
			1 << below(trial->world, 8);
	struct stub_hit hit = { stub_hit_reader, (const struct stub_record *)bytes, &trial->site,
		                .called = &(struct called_reads){ .is_listed = false } };
	run_with(trial, &hit.reader, &values);
	size_t count = values ? trial->site.capture->value_count : 0;
	free(values_copy(xalloc(values_size(values, count) + 1), values, count));
	for (size_t i = 0; i < count; i++)
		tally->missing += values[i].missing && strstr(values[i].note, "written over");
}

UNIT_TEST(a_damaged_record_is_never_read_past_its_end)
{
	struct tally tally = { 0 };
	answer_asks();
	for (uint64_t seed = 1; seed <= 200; seed++) {
		CLEANUP(world_free) struct world *world = world_new(seed);
		struct trial trial;
		load(&trial, world);
		world_shuffle(world);
		reset(&trial);
		fire(&trial);
		for (int i = 0; i < 50 && trial.block->cursor != trial.block->tail; i++)
			read_damaged(&trial, &tally);
	}
	ck_assert_uint_gt(tally.missing, 0);
}

static struct thread_registers step(pid_t child)
{
	struct thread_registers general = { 0 };
	int status;
	ck_assert(ptrace(PTRACE_SINGLESTEP, child, 0L, 0L) == 0 && waitpid(child, &status, 0) == child &&
	          ptrace(PTRACE_GETREGS, child, 0L, &general) == 0);
	return general;
}

static uint64_t register_in(struct thread_registers general, unsigned number)
{
	return *host_live_arch.general(&general, number);
}

static void check_position(const struct trial *trial, const struct stub_position *position,
                           const struct thread_registers *at_entry)
{
	enum { ARITHMETIC_FLAGS = 0x8d5 };
	const struct thread_block *block = trial->block;
	for (unsigned number = 0; number < X86_IP; number++)
		ck_assert_uint_eq(register_in(position->general, number), register_in(*at_entry, number));
	ck_assert_uint_eq(register_in(position->general, X86_FLAGS) & ARITHMETIC_FLAGS,
	                  register_in(*at_entry, X86_FLAGS) & ARITHMETIC_FLAGS);
	ck_assert(!position->is_unknown);
	ck_assert_uint_eq(register_in(position->general, X86_IP), trial->code.start + CODE_SIZE);
	bool is_done = block->cursor != block->tail || block->counts.filtered || block->counts.unjudged;
	if (position->progress != HIT_ASKED && !asks)
		ck_assert_int_eq(position->progress, is_done ? HIT_DONE : HIT_PENDING);
}

static const struct stub_mark *mark_at(const struct trial *trial, struct thread_registers general)
{
	return &trial->code.marks
	                .items[COUNT_UP_TO(&trial->code.marks, register_in(general, X86_IP) - trial->code.start) - 1];
}

/* Returns how many instructions that took. */
static size_t step_through(const struct trial *trial, bool *is_counted_quickly)
{
	pid_t child = fork();
	if (child == 0) {
		ptrace(PTRACE_TRACEME, 0, 0L, 0L);
		__asm__ volatile("int3");
		fire(trial);
		_exit(0);
	}
	struct thread_registers at_entry, general;
	struct stub_position position;
	size_t count = 0;
	waitpid(child, NULL, 0);
	while (register_in(at_entry = step(child), X86_IP) != trial->entry)
		;
	for (general = at_entry; stub_position(&trial->code, &child, &general, &position);
	     general = step(child), count++) {
		check_position(trial, &position, &at_entry);
		*is_counted_quickly |=
			mark_at(trial, general)->registers == REGISTERS_QUICK && position.progress == HIT_DONE;
	}
	ck_assert_uint_eq(register_in(general, X86_SP), register_in(at_entry, X86_SP) + sizeof(uint64_t));
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return count;
}

UNIT_TEST(the_programs_registers_are_known_at_every_instruction_of_a_stub)
{
	size_t instructions = 0;
	bool is_counted_quickly = false;
	answer_asks();
	for (uint64_t seed = 1; instructions < 20000 || !is_counted_quickly; seed++) {
		CLEANUP(world_free) struct world *world = world_new(seed);
		struct trial trial;
		load(&trial, world);
		world_shuffle(world);
		reset(&trial);
		instructions += world->string_size < 100 ? step_through(&trial, &is_counted_quickly) : 0;
	}
}
