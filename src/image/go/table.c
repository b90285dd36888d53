/*
 * A header gives the offsets of five parts:
 *
 *     names      strings
 *     units      for each package, the offsets of its files' names
 *     files      strings
 *     values     programs that give a number for each address of a function
 *     functions  (entry, offset) pairs by address, one more for the end, and the records at those offsets
 *
 * A function's record names its programs: for the frame's size, the file, the line, and the inlined call. A program is
 * pairs of varints, each a change of the number and the length of the code that then has it. The inlined calls
 * themselves are outside the table. Each has its callee's name, and an address whose position is that of the call.
 */
#include "image/go/table.h"

enum {
	HEADER_UNIT_AT = 6,
	HEADER_POINTER_AT = 7,
	HEADER_COUNT_AT = 8,
	HEADER_OFFSETS_AT = 32,
	HEADER_SIZE = 72,
	PAIR_SIZE = 8
};
enum { NAME_AT = 4, FRAME_SIZES_AT = 16, FILES_AT = 20, LINES_AT = 24, PROGRAM_COUNT_AT = 28, UNIT_AT = 32 };
/* From the end of a record. */
enum { ID_BEFORE = 4, FLAGS_BEFORE = 3, DATA_COUNT_BEFORE = 1 };
enum { FLAG_OUTERMOST = 1, FLAG_WRITES_SP = 2, FLAG_ASSEMBLY = 4 };
enum { INLINING_PROGRAM = 2, INLINING_DATA = 3 };

static const struct go_format formats[] = {
	{ 0xfffffffb, "Go 1.2 to 1.15", 0, 0, 0, 0 },
	{ 0xfffffffa, "Go 1.16 and 1.17", 0, 0, 0, 0 },
	{ 0xfffffff0, "Go 1.18 and 1.19", 40, 20, 12, 304 },
	{ 0xfffffff1, "Go 1.20 and later", 44, 16, 4, 320 },
};

static struct go_bytes bytes_from(struct go_bytes bytes, uint64_t offset)
{
	return offset < bytes.size ? (struct go_bytes){ bytes.data + offset, bytes.size - offset }
	                           : (struct go_bytes){ 0 };
}

/* All ones outside the bytes, which as an offset leads nowhere. */
static uint64_t number_at(struct go_bytes bytes, uint64_t offset, size_t size)
{
	bytes = bytes_from(bytes, offset);
	return bytes.size >= size ? read_number(bytes.data, size) : low_bits(UINT64_MAX, size * 8);
}

static uint64_t word_at(struct go_bytes bytes, uint64_t offset)
{
	return number_at(bytes, offset, sizeof(uint32_t));
}

/* NULL unless a whole string starts there. */
static const char *string_at(struct go_bytes strings, uint64_t offset)
{
	enum { LONGEST = 1 << 16 };
	struct go_bytes rest = bytes_from(strings, offset);
	if (!rest.size || !rest.data[0] || (offset && rest.data[-1]) || !memchr(rest.data, 0, MIN(rest.size, LONGEST)))
		return NULL;
	return (const char *)rest.data;
}

const struct go_format *go_format_of(struct go_bytes bytes)
{
	for (size_t i = 0; i < COUNT_OF(formats) && bytes.size >= HEADER_SIZE; i++)
		if (number_at(bytes, 0, HEADER_UNIT_AT) == formats[i].magic && bytes.data[HEADER_POINTER_AT] == 8 &&
		    (bytes.data[HEADER_UNIT_AT] == 1 || bytes.data[HEADER_UNIT_AT] == 4))
			return &formats[i];
	return NULL;
}

static uint64_t entry_offset(const struct go_table *table, size_t index)
{
	return word_at(table->functions, index * PAIR_SIZE);
}

static struct go_bytes record_of(const struct go_table *table, size_t index)
{
	return bytes_from(table->functions, word_at(table->functions, index * PAIR_SIZE + 4));
}

bool go_table_parse(struct go_bytes bytes, struct go_table *table)
{
	*table = (struct go_table){ .format = go_format_of(bytes), .count = number_at(bytes, HEADER_COUNT_AT, 8) };
	table->length_unit = (uint8_t)number_at(bytes, HEADER_UNIT_AT, 1);
	struct go_bytes *parts[] = { &table->names, &table->units, &table->files, &table->values, &table->functions };
	uint64_t end = bytes.size;
	for (size_t i = COUNT_OF(parts); i-- > 0;) {
		uint64_t start = number_at(bytes, HEADER_OFFSETS_AT + 8 * i, 8);
		if (start < HEADER_SIZE || start > end)
			return false;
		*parts[i] = (struct go_bytes){ bytes.data + start, end - start };
		end = start;
	}
	if (table->count >= table->functions.size / PAIR_SIZE)
		return false;
	for (size_t i = 0; i < table->count; i++) {
		struct go_bytes record = record_of(table, i);
		if (entry_offset(table, i) > entry_offset(table, i + 1) || record.size < table->format->function_size ||
		    word_at(record, 0) != entry_offset(table, i))
			return false;
		/* The ids change with each release, but that of wrappers has always been the last. */
		table->wrapper_id = MAX(table->wrapper_id, record.data[table->format->function_size - ID_BEFORE]);
	}
	return true;
}

struct value_reader {
	struct go_bytes program;
	uint64_t end, limit; /* offsets in the function: up to where `value` holds, and can */
	int64_t value;
	unsigned length_unit;
};

static struct value_reader start_program(const struct go_table *table, const struct go_function *function,
                                         uint64_t offset)
{
	return (struct value_reader){ offset ? bytes_from(table->values, offset) : (struct go_bytes){ 0 }, 0,
		                      function->size, -1, table->length_unit };
}

static bool read_varint(struct go_bytes *bytes, uint64_t *number)
{
	*number = 0;
	for (unsigned shift = 0; shift < 32 && bytes->size; shift += 7) {
		uint8_t byte = bytes->data[0];
		*bytes = bytes_from(*bytes, 1);
		*number |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return *number <= UINT32_MAX;
	}
	return false;
}

static bool next_value(struct value_reader *reader)
{
	uint64_t change, length;
	if (!read_varint(&reader->program, &change) || (change == 0 && reader->end) ||
	    !read_varint(&reader->program, &length) || length * reader->length_unit > reader->limit - reader->end)
		return false;
	reader->value += change & 1 ? -(int64_t)(change >> 1) - 1 : (int64_t)(change >> 1);
	reader->value = sign_extend((uint64_t)reader->value, 32);
	reader->end += length * reader->length_unit;
	return true;
}

/* -1 where there is none. */
static int64_t value_at(const struct go_table *table, const struct go_function *function, uint64_t program,
                        uint64_t address)
{
	for (struct value_reader reader = start_program(table, function, program); next_value(&reader);)
		if (address - function->entry < reader.end)
			return reader.value;
	return -1;
}

bool go_function_of_index(const struct go_table *table, size_t index, struct go_function *function)
{
	struct go_bytes record = record_of(table, index);
	uint64_t id = number_at(record, table->format->function_size - ID_BEFORE, 1);
	uint64_t flags = number_at(record, table->format->function_size - FLAGS_BEFORE, 1);
	*function = (struct go_function){ .name = string_at(table->names, word_at(record, NAME_AT)),
		                          .entry = table->text + entry_offset(table, index),
		                          .size = entry_offset(table, index + 1) - entry_offset(table, index),
		                          .is_assembly = flags & FLAG_ASSEMBLY,
		                          .is_wrapper = table->wrapper_id && id == table->wrapper_id,
		                          .is_outermost = flags & FLAG_OUTERMOST,
		                          .switches_stacks = flags & FLAG_WRITES_SP,
		                          .record = record };
	/* The padding before the next function has no frame. */
	struct value_reader sizes = start_program(table, function, word_at(record, FRAME_SIZES_AT));
	while (next_value(&sizes))
		function->is_go = sizes.end != 0;
	if (function->is_go)
		function->size = sizes.end;
	return function->name && function->size;
}

bool go_function_containing(const struct go_table *table, uint64_t address, struct go_function *function)
{
	size_t low = 0, high = table->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (table->text + entry_offset(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && go_function_of_index(table, low - 1, function) && address - function->entry < function->size;
}

bool go_frame_size(const struct go_table *table, const struct go_function *function, uint64_t address, uint64_t *size)
{
	int64_t value = value_at(table, function, word_at(function->record, FRAME_SIZES_AT), address);
	*size = (uint64_t)value;
	return value >= 0;
}

/* 0 if nothing is inlined. */
static uint64_t inlining_program(const struct go_table *table, const struct go_function *function)
{
	if (word_at(function->record, PROGRAM_COUNT_AT) <= INLINING_PROGRAM)
		return 0;
	return word_at(function->record, table->format->function_size + INLINING_PROGRAM * sizeof(uint32_t));
}

/* Returns the callee's name, or NULL. */
static const char *read_call(const struct go_table *table, const struct go_function *function, uint64_t index,
                             uint64_t *called_at)
{
	const struct go_format *format = table->format;
	if (number_at(function->record, format->function_size - DATA_COUNT_BEFORE, 1) <= INLINING_DATA)
		return NULL;
	uint64_t slot = word_at(function->record, PROGRAM_COUNT_AT) + INLINING_DATA;
	uint64_t calls = word_at(function->record, format->function_size + slot * sizeof(uint32_t));
	struct go_bytes call =
		bytes_from(table->function_data, calls + index * format->call_size + format->call_name_at);
	*called_at = function->entry + word_at(call, sizeof(uint32_t));
	return *called_at - function->entry < function->size ? string_at(table->names, word_at(call, 0)) : NULL;
}

static struct go_frame frame_at(const struct go_table *table, const struct go_function *function, const char *name,
                                uint64_t address)
{
	int64_t file = value_at(table, function, word_at(function->record, FILES_AT), address);
	int64_t line = value_at(table, function, word_at(function->record, LINES_AT), address);
	if (file < 0 || line <= 0)
		return (struct go_frame){ .name = name };
	uint64_t slot = word_at(function->record, UNIT_AT) + (uint64_t)file;
	const char *path = string_at(table->files, word_at(table->units, slot * sizeof(uint32_t)));
	return (struct go_frame){ name, path, path ? (unsigned)line : 0 };
}

go_frame_list go_frames_at(struct arena *arena, const struct go_table *table, const struct go_function *function,
                           uint64_t address)
{
	enum { DEEPEST = 200 };
	go_frame_list frames = { 0 };
	for (int64_t index; (index = value_at(table, function, inlining_program(table, function), address)) >= 0;) {
		uint64_t called_at;
		const char *name =
			frames.count < DEEPEST ? read_call(table, function, (uint64_t)index, &called_at) : NULL;
		if (!name) {
			/* The position is in some other function, so none is given. */
			frames.count = 0;
			PUSH(arena, &frames, { .name = function->name });
			return frames;
		}
		PUSH(arena, &frames, frame_at(table, function, name, address));
		address = called_at;
	}
	PUSH(arena, &frames, frame_at(table, function, function->name, address));
	return frames;
}

bool go_add_inlined_names(struct arena *arena, const struct go_table *table, const struct go_function *function,
                          string_list *names)
{
	int64_t last = -1;
	for (struct value_reader reader = start_program(table, function, inlining_program(table, function));
	     next_value(&reader);)
		last = MAX(last, reader.value);
	for (int64_t index = 0; index <= last; index++) {
		uint64_t called_at;
		const char *name = read_call(table, function, (uint64_t)index, &called_at);
		if (!name)
			return false;
		PUSH(arena, names, name);
	}
	return true;
}
