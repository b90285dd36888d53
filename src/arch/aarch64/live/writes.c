/*
 * A watchpoint traps before the write, and would do so again for ever. So the thread is stepped with that watch off.
 *
 * That cannot work for a store-exclusive, which fails if the thread has stopped since its load-exclusive:
 *
 *     1:  ldxr  w0, [x1]        (2) a hardware breakpoint stops the retry here, and the watches go off
 *         add   w0, w0, #1
 *         stxr  w2, w0, [x1]    (1) the watch traps; the store is made to fail, as it would
 *         cbnz  w2, 1b          (3) another stops it here, or at any other way out; w2 says whether it wrote
 *
 * Between (1) and (2) the thread runs freely, with its watches, since it need not try again at all. The breakpoint of
 * (2) stays until a watched write has gone through: the same code may first run for another variable. Each sequence has
 * its own, since a loop may try several in turn.
 */
#include "arch/aarch64/live/writes.h"

#include <elf.h>

#include "arch/aarch64/live/debug_registers.h"
#include "arch/aarch64/live/emulate.h"
#include "arch/aarch64/live/thread.h"

enum { ALL_WATCHES = (1 << MOST_WATCHPOINTS) - 1, LONGEST_SEQUENCE = 32 * AARCH64_INSTRUCTION_SIZE };

struct sequence {
	uint64_t load, store;
	uint32_t store_word;
	uint64_t exits[MOST_DEBUG_SLOTS];
	size_t exit_count;
};

bool aarch64_set_watches(int tid, const struct hardware_watch *watches, size_t count)
{
	aarch64_set_hardware_breakpoints(tid, NULL, 0);
	return aarch64_choose_watches(tid, watches, count, ALL_WATCHES);
}

static bool choose(const struct trapped_thread *thread, unsigned chosen)
{
	return aarch64_choose_watches(thread->tid, thread->watches, thread->watch_count, chosen);
}

static bool read_word(const struct trapped_thread *thread, uint64_t address, uint32_t *word)
{
	return thread->read_code(thread, address, word, sizeof(*word));
}

static bool is_exclusive(uint32_t word, bool loads)
{
	return aarch64_decode_word((const uint8_t *)&word, 0).operation ==
	       (loads ? AARCH64_LOAD_EXCLUSIVE : AARCH64_STORE_EXCLUSIVE);
}

static unsigned watches_within(const struct trapped_thread *thread, uint64_t address, unsigned size)
{
	unsigned found = 0;
	address &= arch_of_host()->address_mask;
	for (size_t i = 0; i < thread->watch_count; i++) {
		const struct hardware_watch *watch = &thread->watches[i];
		if (watch->address && watch->address < address + size && address < watch->address + watch->size)
			found |= 1U << i;
	}
	return found;
}

/*
 * For a wide store the processor may report any address from its first byte to the watched one, so the watch above is
 * the likelier. Only `dc zva` reports one that is beyond.
 */
static unsigned likeliest_watch(const struct trapped_thread *thread, unsigned among)
{
	uint64_t address = thread->address & arch_of_host()->address_mask, least = UINT64_MAX;
	unsigned found = 0;
	for (size_t i = 0; i < thread->watch_count; i++) {
		uint64_t last = thread->watches[i].address + thread->watches[i].size - 1;
		uint64_t distance = last >= address ? last - address : (address - last) << 16;
		if (thread->watches[i].address && among >> i & 1 && distance <= least) {
			least = distance;
			found = 1U << i;
		}
	}
	return found;
}

/* One store may write to several watches, and a trap names one. The others stay on, and so trap in their turn. */
static unsigned step_past_store(struct trapped_thread *thread)
{
	unsigned written = watches_within(thread, thread->address, 1);
	int trap;
	while (choose(thread, ~written) && (trap = thread->run(thread, true))) {
		if (trap != TRAP_HWBKPT)
			return written;
		unsigned further = likeliest_watch(thread, ~written);
		if (!further)
			break;
		written |= further;
	}
	return 0;
}

static bool find_store(const struct trapped_thread *thread, struct sequence *sequence)
{
	for (sequence->store = sequence->load + AARCH64_INSTRUCTION_SIZE;
	     sequence->store - sequence->load <= LONGEST_SEQUENCE; sequence->store += AARCH64_INSTRUCTION_SIZE) {
		if (!read_word(thread, sequence->store, &sequence->store_word))
			return false;
		if (is_exclusive(sequence->store_word, false))
			return true;
	}
	return false;
}

/* A direct branch leaves at its target. Any other branch, call or trap is itself the way out. */
static bool leaves_at(const struct sequence *sequence, uint64_t address, uint32_t word, uint64_t *exit)
{
	struct aarch64_decoded decoded = aarch64_decode_word((const uint8_t *)&word, address);
	if (aarch64_is_direct_branch(&decoded)) {
		*exit = decoded.instruction.target;
		return *exit < sequence->load || *exit > sequence->store + AARCH64_INSTRUCTION_SIZE;
	}
	*exit = address;
	return (word & 0x1c000000) == 0x14000000 && (word & 0xff000000) != 0xd5000000;
}

static bool read_sequence(const struct trapped_thread *thread, uint64_t load, struct sequence *sequence)
{
	*sequence = (struct sequence){ .load = load };
	if (!find_store(thread, sequence))
		return false;
	sequence->exits[sequence->exit_count++] = sequence->store + AARCH64_INSTRUCTION_SIZE;
	for (uint64_t at = load + AARCH64_INSTRUCTION_SIZE, exit; at < sequence->store;
	     at += AARCH64_INSTRUCTION_SIZE) {
		uint32_t word;
		if (!read_word(thread, at, &word) || sequence->exit_count == COUNT_OF(sequence->exits))
			return false;
		if (leaves_at(sequence, at, word, &exit))
			sequence->exits[sequence->exit_count++] = exit;
	}
	return true;
}

static bool find_load(const struct trapped_thread *thread, uint64_t store, uint64_t *load)
{
	uint32_t word;
	for (*load = store - AARCH64_INSTRUCTION_SIZE; store - *load <= LONGEST_SEQUENCE;
	     *load -= AARCH64_INSTRUCTION_SIZE) {
		if (!read_word(thread, *load, &word) || is_exclusive(word, false))
			return false;
		if (is_exclusive(word, true))
			return true;
	}
	return false;
}

/* Fails when the processor has no breakpoint left. */
static bool add_breakpoint(int tid, uint64_t address)
{
	uint64_t awaited[MOST_DEBUG_SLOTS];
	size_t count = aarch64_hardware_breakpoints(tid, awaited);
	for (size_t i = 0; i < count; i++)
		if (awaited[i] == address)
			return true;
	if (count == MOST_DEBUG_SLOTS)
		return false;
	awaited[count] = address;
	return aarch64_set_hardware_breakpoints(tid, awaited, count + 1);
}

static struct writes await_retry(const struct trapped_thread *thread, uint32_t store, struct thread_registers *general)
{
	uint64_t pc = general->words[AARCH64_PC], load;
	struct aarch64_decoded decoded = aarch64_decode_word((const uint8_t *)&store, pc);
	unsigned status = x_or_zero(&decoded, RM);
	if (status == AARCH64_ZERO || !find_load(thread, pc, &load) || !add_breakpoint(thread->tid, load))
		return (struct writes){ .is_impassable = true };
	general->words[status] = 1;
	move_pc(general, pc + AARCH64_INSTRUCTION_SIZE);
	set_register_set(thread->tid, NT_PRSTATUS, general, GENERAL_SIZE);
	return (struct writes){ 0 };
}

/* A compare-and-swap that fails may branch to just after its store. The flags that made it do so are still there. */
static bool has_skipped_store(const struct trapped_thread *thread, const struct sequence *sequence,
                              const struct thread_registers *general)
{
	uint32_t word;
	for (uint64_t at = sequence->load; at < sequence->store && read_word(thread, at, &word);
	     at += AARCH64_INSTRUCTION_SIZE) {
		struct thread_registers trial = *general;
		trial.words[AARCH64_PC] = at;
		struct aarch64_decoded decoded = aarch64_decode_word((const uint8_t *)&word, at);
		if (aarch64_is_direct_branch(&decoded) && aarch64_emulate(decoded.instruction.bytes, &trial) &&
		    trial.words[AARCH64_PC] == sequence->store + AARCH64_INSTRUCTION_SIZE)
			return true;
	}
	return false;
}

static unsigned written_by(const struct trapped_thread *thread, const struct sequence *sequence)
{
	struct thread_registers general;
	struct aarch64_decoded store = aarch64_decode_word((const uint8_t *)&sequence->store_word, sequence->store);
	if (!get_register_set(thread->tid, NT_PRSTATUS, &general, GENERAL_SIZE) ||
	    general.words[AARCH64_PC] != sequence->store + AARCH64_INSTRUCTION_SIZE ||
	    general.words[field(&store, 20, 16)] != 0 || has_skipped_store(thread, sequence, &general))
		return 0;
	unsigned size = 1U << field(&store, 31, 30) << bit(&store, 21);
	return watches_within(thread, general.words[x_or_sp(&store, RN)], size);
}

static struct writes run_sequence(struct trapped_thread *thread, uint64_t load)
{
	struct sequence sequence;
	struct writes writes = { 0 };
	uint64_t awaited[MOST_DEBUG_SLOTS];
	size_t awaited_count = aarch64_hardware_breakpoints(thread->tid, awaited);
	if (!read_sequence(thread, load, &sequence) ||
	    !aarch64_set_hardware_breakpoints(thread->tid, sequence.exits, sequence.exit_count))
		writes.is_impassable = true;
	else if (choose(thread, 0) && thread->run(thread, false))
		writes.written = written_by(thread, &sequence);
	aarch64_set_hardware_breakpoints(thread->tid, awaited, writes.written ? 0 : awaited_count);
	return writes;
}

struct writes aarch64_finish_write(struct trapped_thread *thread)
{
	struct thread_registers general;
	struct writes writes = { 0 };
	uint32_t word;
	if (!get_register_set(thread->tid, NT_PRSTATUS, &general, GENERAL_SIZE))
		return writes;
	uint64_t pc = general.words[AARCH64_PC];
	if (!read_word(thread, pc, &word))
		return (struct writes){ .is_impassable = true };
	if (is_exclusive(word, false))
		return await_retry(thread, word, &general);
	if (thread->address != pc)
		writes.written = step_past_store(thread);
	else if (is_exclusive(word, true))
		writes = run_sequence(thread, pc);
	else /* the code that had the breakpoint has been replaced */
		aarch64_set_hardware_breakpoints(thread->tid, NULL, 0);
	choose(thread, ALL_WATCHES);
	return writes;
}
