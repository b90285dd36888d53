/*
 * An object need not be in one place: a struct { int a, b; } may have `a` in %di and `b` optimised out. Taking a member
 * is location_part, which narrows a location to some of its bits and finds the piece that has them. Only location_read
 * makes an expression, with the shifts and masks that join whatever the bits span.
 */
#include "value/location.h"

const struct location *location_new(struct arena *arena, struct location location)
{
	if (location.expr && location.expr->kind == EXPR_MISSING)
		return location_missing(arena, location.expr->reason);
	return arena_copy(arena, &location, sizeof(location));
}

const struct location *location_missing(struct arena *arena, const struct reason *reason)
{
	return location_new(arena, (struct location){ .kind = LOCATION_MISSING, .reason = reason });
}

const struct location *location_memory(struct arena *arena, const struct expr *address, enum memory_space space)
{
	return location_new(arena, (struct location){ .kind = LOCATION_MEMORY, .expr = address, .space = space });
}

const struct location *location_register(struct arena *arena, unsigned number)
{
	return location_new(arena, (struct location){ .kind = LOCATION_REGISTER, .number = number });
}

const struct location *location_value(struct arena *arena, const struct expr *value)
{
	return location_new(arena, (struct location){ .kind = LOCATION_VALUE, .expr = value });
}

const struct location *location_bytes(struct arena *arena, const void *bytes, size_t size)
{
	const uint8_t *copy = arena_copy(arena, bytes, size);
	return location_new(arena, (struct location){ .kind = LOCATION_BYTES, .bytes = copy, .size = size });
}

const struct location *location_pieces(struct arena *arena, piece_list pieces)
{
	return location_new(arena, (struct location){ .kind = LOCATION_PIECES, .pieces = pieces });
}

const struct location *location_at_entry(struct arena *arena, const struct location *location)
{
	if (location->kind == LOCATION_MISSING || location->kind == LOCATION_BYTES || location->kind == LOCATION_ENTRY)
		return location;
	return location_new(arena, (struct location){ .kind = LOCATION_ENTRY, .target = location });
}

const struct location *location_part(struct arena *arena, const struct location *location, uint64_t skipped_bits,
                                     uint64_t bits)
{
	struct location part = *location;
	part.skipped_bits += skipped_bits;
	if (part.kind == LOCATION_ENTRY)
		return location_at_entry(arena, location_part(arena, part.target, skipped_bits, bits));
	if (part.kind == LOCATION_MEMORY) {
		part.expr = expr_with(arena, OP_ADD, part.expr, (uint64_t)((int64_t)part.skipped_bits >> 3));
		part.skipped_bits %= 8;
	}
	uint64_t start = 0;
	FOR_EACH(piece, &part.pieces) {
		uint64_t into = part.skipped_bits - start;
		if (bits && part.skipped_bits >= start && into < piece->bits && bits <= piece->bits - into)
			return location_part(arena, piece->location, into, bits);
		start += piece->bits;
	}
	return location_new(arena, part);
}

static const struct expr *gone(struct arena *arena)
{
	return expr_missing(arena, &reason_optimized_out);
}

/* `low` holds `low_bits` bits; `high` follows. */
static const struct expr *join(struct arena *arena, const struct expr *low, unsigned low_bits, const struct expr *high)
{
	return low_bits ? expr_binary(arena, OP_OR, low, expr_with(arena, OP_SHIFT_LEFT, high, low_bits)) : high;
}

static const struct expr *bits_of(struct arena *arena, const struct expr *word, uint64_t skipped, unsigned bits)
{
	return expr_extend(arena, expr_with(arena, OP_SHIFT_RIGHT, word, skipped), bits, false);
}

/* Loads no byte beyond the object, since the next may not be mapped. */
static const struct expr *read_memory(struct arena *arena, const struct location *location, unsigned bits)
{
	const struct expr *result = NULL;
	unsigned skipped = (unsigned)location->skipped_bits, done = 0;
	for (unsigned at = 0, size = 8, bytes = (skipped + bits + 7) / 8; at < bytes; at += size) {
		while (size > bytes - at)
			size /= 2;
		const struct expr *address = expr_with(arena, OP_ADD, location->expr, at);
		const struct expr *word = expr_load(arena, address, size, location->space);
		unsigned taken = MIN(size * 8 - skipped, bits - done);
		result = join(arena, result, done, bits_of(arena, word, skipped, taken));
		done += taken;
		skipped = 0;
	}
	return result;
}

static const struct expr *read_register(struct arena *arena, const struct location *location, unsigned bits)
{
	if (location->skipped_bits >= 512)
		return gone(arena);
	struct expr part = { .kind = EXPR_REGISTER, .number = location->number, .word = location->skipped_bits / 64 };
	unsigned skipped = location->skipped_bits % 64, first = MIN(bits, 64 - skipped);
	const struct expr *low = bits_of(arena, expr_new(arena, part), skipped, first);
	part.word++;
	return first == bits ? low : join(arena, low, first, bits_of(arena, expr_new(arena, part), 0, bits - first));
}

static const struct expr *read_bytes(struct arena *arena, const struct location *location, unsigned bits)
{
	uint64_t number = 0, first = location->skipped_bits;
	if (first > location->size * 8 || bits > location->size * 8 - first)
		return gone(arena);
	for (unsigned i = 0; i < bits; i++)
		number |= (uint64_t)(location->bytes[(first + i) / 8] >> ((first + i) % 8) & 1) << i;
	return expr_constant(arena, number);
}

static const struct expr *read_pieces(struct arena *arena, const struct location *location, unsigned bits)
{
	const struct expr *result = NULL;
	uint64_t skipped = location->skipped_bits;
	unsigned done = 0;
	FOR_EACH(piece, &location->pieces) {
		if (skipped >= piece->bits) {
			skipped -= piece->bits;
			continue;
		}
		unsigned taken = (unsigned)MIN(piece->bits - skipped, bits - done);
		const struct location *part = location_part(arena, piece->location, skipped, taken);
		result = join(arena, result, done, location_read(arena, part, taken));
		done += taken;
		skipped = 0;
		if (done == bits)
			return result;
	}
	return gone(arena);
}

const struct expr *location_read(struct arena *arena, const struct location *location, unsigned bits)
{
	if (bits == 0 || bits > 64)
		return expr_missing(arena, UNREACHABLE("its size is not known"));
	switch (location->kind) {
	case LOCATION_MEMORY:
		return read_memory(arena, location, bits);
	case LOCATION_REGISTER:
		return read_register(arena, location, bits);
	case LOCATION_VALUE:
		if (location->skipped_bits > 64 - bits)
			return gone(arena);
		return bits_of(arena, location->expr, location->skipped_bits, bits);
	case LOCATION_BYTES:
		return read_bytes(arena, location, bits);
	case LOCATION_PIECES:
		return read_pieces(arena, location, bits);
	case LOCATION_POINTER:
		return expr_missing(arena, OPTIMIZED_OUT("the pointer is gone, though not what it points to"));
	case LOCATION_ENTRY:
		return expr_entry(arena, location_read(arena, location->target, bits));
	default:
		return expr_missing(arena, location->reason);
	}
}

const struct location *location_follow(struct arena *arena, const struct location *location, enum memory_space space)
{
	location = location_part(arena, location, 0, 64);
	if (location->kind == LOCATION_POINTER && location->skipped_bits == 0)
		return location->target;
	if (location->kind == LOCATION_ENTRY)
		return location_at_entry(arena, location_follow(arena, location->target, space));
	return location_memory(arena, location_read(arena, location, 64), space);
}

const struct expr *location_address(struct arena *arena, const struct location *location)
{
	if (location->kind == LOCATION_MEMORY && location->skipped_bits == 0)
		return location->expr;
	if (location->kind == LOCATION_ENTRY)
		return expr_entry(arena, location_address(arena, location->target));
	bool is_missing = location->kind == LOCATION_MISSING;
	return expr_missing(arena, is_missing ? location->reason : OPTIMIZED_OUT("it is not in memory here"));
}

const struct location *location_rewrite(struct rewriter *rewriter, const struct location *location)
{
	struct location copy = *location;
	copy.expr = expr_rewrite(rewriter, location->expr);
	if (location->kind == LOCATION_POINTER)
		copy.target = location_rewrite(rewriter, location->target);
	copy.pieces = (piece_list){ 0 };
	FOR_EACH(piece, &location->pieces)
		PUSH(rewriter->arena, &copy.pieces, { piece->bits, location_rewrite(rewriter, piece->location) });
	return location_new(rewriter->arena, copy);
}

/* The first `bits` as computed words, each of them rewritten. */
static const struct location *as_words(struct rewriter *rewriter, const struct location *location, uint64_t bits)
{
	enum { MOST_BITS = 8 * 4096 };
	struct arena *arena = rewriter->arena;
	piece_list words = { 0 };
	for (uint64_t done = 0; done < MIN(bits, MOST_BITS);) {
		/* A word ends with its piece, so that one that is missing takes no other with it. */
		uint64_t size = MIN(bits - done, 64), end = 0;
		FOR_EACH(piece, &location->pieces) {
			end += piece->bits;
			if (end > location->skipped_bits + done)
				size = MIN(size, end - location->skipped_bits - done);
		}
		const struct expr *word =
			location_read(arena, location_part(arena, location, done, size), (unsigned)size);
		PUSH(arena, &words, { size, location_value(arena, expr_rewrite(rewriter, word)) });
		done += size;
	}
	if (bits > MOST_BITS)
		PUSH(arena, &words,
		     { bits - MOST_BITS, location_missing(arena, UNREACHABLE("it is too large to keep")) });
	return words.count == 1 ? words.items[0].location : location_pieces(arena, words);
}

static const struct expr *entry_word(struct rewriter *rewriter, const struct expr *word)
{
	return expr_entry(rewriter->arena, word);
}

const struct location *location_entry_words(struct arena *arena, const struct location *location, uint64_t bits)
{
	return as_words(&(struct rewriter){ arena, entry_word }, location, bits);
}

struct check {
	struct rewriter rewriter;
	const struct expr *is_bad;
	const struct reason *reason;
};

static const struct expr *checked_word(struct rewriter *rewriter, const struct expr *word)
{
	const struct check *check = CONTAINER_OF(rewriter, struct check, rewriter);
	return expr_unless(rewriter->arena, word, check->is_bad, check->reason);
}

const struct location *location_unless(struct arena *arena, const struct location *location, uint64_t bits,
                                       const struct expr *is_bad, const struct reason *reason)
{
	struct check check = { { arena, checked_word }, is_bad, reason };
	if (is_bad->kind == EXPR_CONSTANT)
		return is_bad->number ? location_missing(arena, reason) : location;
	if (location->kind == LOCATION_MEMORY)
		return location_rewrite(&check.rewriter, location);
	return as_words(&check.rewriter, location, bits);
}

void location_print(const struct location *location, const char *(*register_name)(unsigned), struct buf *out)
{
	switch (location->kind) {
	case LOCATION_MISSING:
		buf_char(out, '?');
		break;
	case LOCATION_MEMORY:
	case LOCATION_VALUE:
		buf_text(out, location->kind == LOCATION_MEMORY ? "[" : "");
		expr_print(location->expr, register_name, out);
		buf_text(out, location->kind == LOCATION_MEMORY ? "]" : "");
		break;
	case LOCATION_REGISTER:
		buf_printf(out, "%%%s", register_name(location->number));
		break;
	case LOCATION_BYTES:
		buf_text(out, "constant");
		break;
	case LOCATION_PIECES:
		FOR_EACH(piece, &location->pieces) {
			buf_text(out, piece == location->pieces.items ? "" : ", ");
			location_print(piece->location, register_name, out);
		}
		break;
	case LOCATION_POINTER:
	case LOCATION_ENTRY:
		buf_text(out, location->kind == LOCATION_POINTER ? "points to " : "at entry: ");
		location_print(location->target, register_name, out);
	}
}

register_set location_registers(const struct location *location)
{
	register_set registers = location->kind == LOCATION_REGISTER ? registers_of(location->number) : NO_REGISTERS;
	FOR_EACH(piece, &location->pieces)
		registers_add(&registers, location_registers(piece->location));
	return registers_union(registers, expr_registers(location->expr));
}

bool location_is_constant(const struct location *location)
{
	return location->kind == LOCATION_BYTES ||
	       (location->kind == LOCATION_VALUE && location->expr->kind == EXPR_CONSTANT);
}
