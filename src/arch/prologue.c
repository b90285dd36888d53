#include "arch/prologue.h"

enum { MAX_STEPS = 4096, MAX_SLOT_SIZE = 4096 };

struct stored_byte {
	struct frame_address address;
	struct origin origin;
	uint64_t filled_at;
};

struct prologue {
	struct arena *arena;
	const struct arch *arch;
	struct tracked registers[MAX_REGISTERS], in_body[MAX_REGISTERS];
	VEC(struct stored_byte) stores;
	unsigned last_base;
	uint64_t next;
	bool past_prologue;
};

static struct stored_byte *find_store(const struct prologue *prologue, struct frame_address address)
{
	FOR_EACH(store, &prologue->stores)
		if (store->address.base == address.base && store->address.offset == address.offset)
			return store;
	return NULL;
}

static bool is_incoming(struct frame_address address)
{
	return address.base == BASE_CFA && address.offset >= 0;
}

static struct origin byte_at(const struct prologue *prologue, struct frame_address address)
{
	const struct stored_byte *store = find_store(prologue, address);
	if (store)
		return store->origin;
	return (struct origin){ is_incoming(address) ? ORIGIN_STACK : ORIGIN_UNKNOWN, 0, address.offset };
}

void prologue_store(struct prologue *prologue, struct frame_address address, struct tracked value, unsigned size)
{
	for (unsigned i = 0; i < size && address.base >= BASE_CFA; i++, address.offset++) {
		struct stored_byte byte = { address, { 0 }, prologue->next }, *old = find_store(prologue, address);
		if (i < REGISTER_BYTES)
			byte.origin = value.bytes[i];
		/* In the body, a store to a slot that has its value already is an assignment. */
		if (prologue->past_prologue && (old || is_incoming(address)))
			continue;
		if (old)
			*old = byte;
		else
			PUSH(prologue->arena, &prologue->stores, byte);
	}
}

struct tracked prologue_load(const struct prologue *prologue, struct frame_address address, unsigned size)
{
	struct tracked value = { 0 };
	for (unsigned i = 0; i < MIN(size, REGISTER_BYTES) && address.base >= BASE_CFA; i++, address.offset++)
		value.bytes[i] = byte_at(prologue, address);
	return value;
}

struct tracked prologue_read(const struct prologue *prologue, unsigned number, unsigned size)
{
	struct tracked value = { 0 };
	if (number >= MAX_REGISTERS)
		return value;
	const struct tracked *source = &prologue->registers[number];
	memcpy(value.bytes, source->bytes, MIN(size, REGISTER_BYTES) * sizeof(*value.bytes));
	if (size == 8)
		value.address = source->address;
	return value;
}

void prologue_write(struct prologue *prologue, unsigned number, struct tracked value)
{
	value.filled_at = prologue->next;
	if (number == prologue->arch->sp && value.address.base < BASE_CFA)
		value.address = (struct frame_address){ ++prologue->last_base, 0 };
	if (number < MAX_REGISTERS)
		prologue->registers[number] = value;
}

struct frame_address prologue_address(const struct prologue *prologue, unsigned base, int64_t offset)
{
	struct frame_address address = prologue_read(prologue, base, 8).address;
	address.offset = (int64_t)((uint64_t)address.offset + (uint64_t)offset);
	return address;
}

static void step(struct prologue *prologue, const struct instruction *instruction)
{
	const struct arch *arch = prologue->arch;
	prologue->next = instruction_end(instruction);
	if (instruction->flow == FLOW_CALL) {
		for (unsigned number = 0; number < arch->register_count; number++)
			if (!arch->registers[number].preserved)
				prologue->registers[number] = (struct tracked){ 0 };
	} else if (instruction_jumps(instruction)) {
		if (instruction->target <= instruction->address) /* a loop that touches the pages of a large frame */
			prologue_write(prologue, arch->sp, (struct tracked){ 0 });
	} else if (!instruction->does_nothing) {
		arch->step_prologue(prologue, instruction);
	}
}

const struct prologue *prologue_trace(struct arena *arena, const struct arch *arch, const struct instruction *code,
                                      size_t count, uint64_t body)
{
	struct prologue *prologue = ARENA_NEW(arena, struct prologue);
	prologue->arena = arena;
	prologue->arch = arch;
	prologue->last_base = BASE_CFA;
	for (unsigned number = 0; number < arch->register_count; number++)
		for (unsigned byte = 0; byte < (number <= arch->pc ? 8 : REGISTER_BYTES); byte++)
			prologue->registers[number].bytes[byte] = (struct origin){ ORIGIN_REGISTER, number, byte };
	prologue->registers[arch->sp] =
		(struct tracked){ .address = { BASE_CFA, -(int64_t)arch->return_address_size } };
	for (size_t i = 0; i < MIN(count, MAX_STEPS) && prologue->stores.count < MAX_SLOT_SIZE; i++) {
		if (!prologue->past_prologue && code[i].address >= body) {
			prologue->past_prologue = true;
			memcpy(prologue->in_body, prologue->registers, sizeof(prologue->in_body));
		}
		if ((prologue->past_prologue && code[i].flow != FLOW_NEXT) || code[i].flow == FLOW_RETURN)
			break;
		step(prologue, &code[i]);
	}
	return prologue;
}

static struct frame_address frame_address_of(const struct prologue *prologue, const struct expr *expr)
{
	int64_t offset;
	const struct expr *base = expr_base(expr, &offset);
	struct frame_address address = { 0 };
	if (expr_is_register(base, REGISTER_CFA))
		address.base = BASE_CFA;
	else if (base->kind == EXPR_REGISTER && base->number < MAX_REGISTERS)
		address = prologue->in_body[base->number].address;
	address.offset = (int64_t)((uint64_t)address.offset + (uint64_t)offset);
	return address;
}

static const struct expr *incoming_address(struct arena *arena, const struct arch *arch, int64_t offset)
{
	return expr_with(arena, OP_ADD, arch_entry_cfa(arena, arch), (uint64_t)offset);
}

static const struct location *location_of(struct arena *arena, const struct arch *arch, struct origin origin)
{
	if (origin.kind == ORIGIN_REGISTER)
		return location_part(arena, location_register(arena, origin.number), origin.offset * 8, 0);
	if (origin.kind == ORIGIN_UNKNOWN)
		return location_missing(arena, &reason_optimized_out);
	return location_memory(arena, incoming_address(arena, arch, origin.offset), SPACE_OWN);
}

/* Joins neighbouring bytes into pieces. */
static const struct location *gather(struct arena *arena, const struct arch *arch, const struct origin *bytes,
                                     uint64_t size)
{
	piece_list pieces = { 0 };
	for (uint64_t i = 0; i < size; i++) {
		if (i && bytes[i].kind == bytes[i - 1].kind && bytes[i].number == bytes[i - 1].number &&
		    bytes[i].offset == bytes[i - 1].offset + 1)
			pieces.items[pieces.count - 1].bits += 8;
		else
			PUSH(arena, &pieces, { 8, location_of(arena, arch, bytes[i]) });
	}
	return pieces.count == 1 ? pieces.items[0].location : location_pieces(arena, pieces);
}

const struct location *prologue_origin(struct arena *arena, const struct prologue *prologue,
                                       const struct location *home, uint64_t size, uint64_t *filled_at)
{
	const struct arch *arch = prologue->arch;
	*filled_at = 0;
	if (home->kind == LOCATION_REGISTER && home->number < MAX_REGISTERS && size && size <= REGISTER_BYTES) {
		const struct tracked *tracked = &prologue->in_body[home->number];
		*filled_at = tracked->filled_at;
		if (is_incoming(tracked->address)) /* the address of an argument on the stack */
			return location_value(arena, incoming_address(arena, arch, tracked->address.offset));
		return tracked->bytes[0].kind == ORIGIN_UNKNOWN ? NULL : gather(arena, arch, tracked->bytes, size);
	}
	struct frame_address address = { 0 };
	if (home->kind == LOCATION_MEMORY)
		address = frame_address_of(prologue, home->expr);
	if (is_incoming(address) && !find_store(prologue, address))
		return location_of(arena, arch, byte_at(prologue, address));
	if (address.base < BASE_CFA || size == 0 || size > MAX_SLOT_SIZE || address.offset > INT32_MAX)
		return NULL;
	struct origin *bytes = ARENA_ARRAY(arena, struct origin, size);
	bool traced = true;
	for (uint64_t i = 0; i < size; i++, address.offset++) {
		const struct stored_byte *byte = find_store(prologue, address);
		bytes[i] = byte_at(prologue, address);
		if (byte) {
			traced &= byte->origin.kind != ORIGIN_UNKNOWN;
			*filled_at = MAX(*filled_at, byte->filled_at);
		}
	}
	return traced && *filled_at ? gather(arena, arch, bytes, size) : NULL;
}
