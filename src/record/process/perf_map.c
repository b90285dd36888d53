#include "record/process/perf_map.h"

#include <ctype.h>
#include <search.h>
#include <unistd.h>

#include "record/process/perf_map_file.h"

enum { MOST_BYTES = 256 << 20, NODE_BYTES = 48, READ_SIZE = 64 << 10, TAIL_SIZE = 64, MOST_COMPLAINTS = 5 };

struct code {
	uint64_t start, end;
	uint64_t sure_from; /* by monotonic_ns: before then, other code may have been here */
	char name[];
};

struct perf_map {
	int32_t pid;
	struct perf_map_owner owner;
	int fd;
	void *codes; /* a tree of search.h's; they do not overlap */
	size_t bytes;
	off_t read_until;
	char tail[TAIL_SIZE]; /* the last bytes that were read, by which a rewritten file is known */
	size_t tail_size;
	bool is_in_long_line;
	uint64_t checked_at;
	uint64_t rewritten_at; /* no line is sure before then */
	bool has_complained, is_given_up;
	UT_hash_handle hh;
};

/* Those that overlap are equal. */
static int compare_codes(const void *one, const void *other)
{
	const struct code *left = one, *right = other;
	return left->end <= right->start ? -1 : left->start >= right->end;
}

static struct code *code_overlapping(const struct perf_map *map, uint64_t start, uint64_t end)
{
	struct code **found = tfind(&(struct code){ .start = start, .end = end }, &map->codes, compare_codes);
	return found ? *found : NULL;
}

static size_t size_of(const struct code *code)
{
	return sizeof(*code) + strlen(code->name) + NODE_BYTES;
}

static void clear(struct perf_maps *maps, struct perf_map *map)
{
	tdestroy(map->codes, free);
	maps->bytes -= map->bytes;
	map->codes = NULL;
	map->bytes = map->tail_size = 0;
	map->read_until = 0;
	map->is_in_long_line = false;
}

/* `written_at` is when the line had been written at the latest. */
static void add_code(struct perf_maps *maps, struct perf_map *map, struct code *code, uint64_t written_at)
{
	maps->bytes -= map->bytes;
	for (struct code *old; (old = code_overlapping(map, code->start, code->end));) {
		bool is_repeated =
			old->start == code->start && old->end == code->end && same_text(old->name, code->name);
		code->sure_from = is_repeated ? old->sure_from : written_at;
		map->bytes -= size_of(old);
		tdelete(old, &map->codes, compare_codes);
		free(old);
	}
	if (!tsearch(code, &map->codes, compare_codes))
		abort(); /* out of memory, as for xalloc */
	map->bytes += size_of(code);
	maps->bytes += map->bytes;
}

/* With or without 0x, and with blanks after it. */
static bool take_hex(char **at, uint64_t *number)
{
	if (!isxdigit((uint8_t) * *at))
		return false;
	*number = strtoull(*at, at, 16);
	size_t blanks = strspn(*at, " \t");
	*at += blanks;
	return blanks;
}

/* NULL for a line that names no code. */
static struct code *parse_line(char *line)
{
	uint64_t start, size;
	line[strcspn(line, "\r")] = '\0';
	if (!take_hex(&line, &start) || !take_hex(&line, &size) || start + size <= start || !*line)
		return NULL;
	struct code *code = xalloc(sizeof(*code) + strlen(line) + 1);
	code->start = start;
	code->end = start + size;
	memcpy(code->name, line, strlen(line));
	return code;
}

/* Returns how many bytes it is done with. A last line without its newline is still being written. */
static size_t take_lines(struct perf_maps *maps, struct perf_map *map, char *text, size_t size, uint64_t written_at)
{
	char *line = text;
	for (char *end; (end = memchr(line, '\n', (size_t)(text + size - line))); line = end + 1) {
		*end = '\0';
		struct code *code = map->is_in_long_line ? NULL : parse_line(line);
		map->is_in_long_line = false;
		if (code)
			add_code(maps, map, code, written_at);
	}
	if (line > text || size < READ_SIZE)
		return (size_t)(line - text);
	map->is_in_long_line = true;
	return size;
}

/* Gives its size. */
static size_t read_tail(const struct perf_map *map, char *tail)
{
	off_t size = MIN(map->read_until, TAIL_SIZE);
	return pread(map->fd, tail, (size_t)size, map->read_until - size) == size ? (size_t)size : 0;
}

static bool is_rewritten(const struct perf_map *map)
{
	char tail[TAIL_SIZE];
	return map->read_until &&
	       (read_tail(map, tail) != map->tail_size || memcmp(tail, map->tail, map->tail_size) != 0);
}

static struct error *read_on(struct perf_maps *maps, struct perf_map *map, const struct stat *status, bool is_new_file)
{
	uint64_t now = monotonic_ns(), by_clock = realtime_ns();
	uint64_t written_at = now - MIN(by_clock - MIN(modified_at(status), by_clock), now);
	if (map->read_until && (is_new_file || is_rewritten(map))) {
		clear(maps, map);
		map->rewritten_at = written_at;
	}
	if (map->read_until >= status->st_size)
		return NULL;
	AUTO_FREE char *text = xresize(NULL, READ_SIZE);
	for (size_t taken = 1; taken && map->read_until < status->st_size; map->read_until += (off_t)taken) {
		/* The lines that were not read might replace any that were. */
		if (maps->bytes > MOST_BYTES || status->st_size > 4LL * MOST_BYTES) {
			clear(maps, map);
			map->is_given_up = true;
			return error_hint(error_new("the perf map of process %d is too large, so its generated code "
			                            "gets no more names",
			                            map->pid),
			                  "have it list less, as node's --perf-basic-prof-only-functions does");
		}
		ssize_t size = pread(map->fd, text, (size_t)MIN(status->st_size - map->read_until, READ_SIZE),
		                     map->read_until);
		taken = size > 0 ? take_lines(maps, map, text, (size_t)size, written_at) : 0;
	}
	map->tail_size = read_tail(map, map->tail);
	return NULL;
}

static struct error *refresh(struct perf_maps *maps, struct perf_map *map)
{
	struct stat status;
	int fresh = -1;
	map->checked_at = monotonic_ns();
	/* The process goes on writing to a file that has been removed, unless it has made another. */
	if (fstat(map->fd, &status) != 0 || !status.st_nlink)
		TRY(perf_map_open(&map->owner, &fresh));
	if (fresh >= 0) {
		close_descriptor(&map->fd);
		map->fd = fresh;
	}
	return fstat(map->fd, &status) == 0 ? read_on(maps, map, &status, fresh >= 0) : NULL;
}

static struct perf_map *known_map(const struct perf_maps *maps, int32_t pid)
{
	struct perf_map *map;
	HASH_FIND_INT(maps->by_pid, &pid, map);
	return map;
}

static struct perf_map *map_of(struct perf_maps *maps, int32_t pid)
{
	struct perf_map *map = known_map(maps, pid);
	if (!map) {
		map = xalloc(sizeof(*map));
		*map = (struct perf_map){ .pid = pid, .owner = perf_map_owner_of(pid), .fd = -1 };
		HASH_ADD_INT(maps->by_pid, pid, map);
	}
	return map;
}

static void complain(struct perf_maps *maps, struct perf_map *map, struct error *error, const struct notes *notes)
{
	if (map->has_complained || maps->complaints > MOST_COMPLAINTS) {
		error_free(error);
		return;
	}
	map->has_complained = true;
	note_error(notes, error);
	if (maps->complaints++ == MOST_COMPLAINTS)
		note(notes, "further perf maps that cannot be used are not listed");
}

static const char *keep_name(struct perf_maps *maps, const char *name)
{
	bool is_new;
	char *kept = map_enter(&maps->arena, &maps->kept_names, TEXT_KEY(name), strlen(name) + 1, &is_new);
	if (is_new) {
		memcpy(kept, name, strlen(name) + 1);
		maps->bytes += 2 * (strlen(name) + NODE_BYTES);
	}
	return kept;
}

struct generated_symbol perf_map_find(struct perf_maps *maps, int32_t pid, uint64_t address, uint64_t at,
                                      const struct notes *notes)
{
	struct perf_map *map = map_of(maps, pid);
	bool may_be_behind = !map->is_given_up && (!at || map->checked_at <= at);
	struct error *error = may_be_behind ? refresh(maps, map) : NULL;
	if (error)
		complain(maps, map, error, notes);
	const struct code *code = code_overlapping(map, address, address + 1);
	if (!code || (at && at < MAX(code->sure_from, map->rewritten_at)))
		return (struct generated_symbol){ 0 };
	return (struct generated_symbol){ keep_name(maps, code->name), code->start };
}

bool perf_map_is_in_use(const struct perf_maps *maps, int32_t pid)
{
	const struct perf_map *map = known_map(maps, pid);
	return map && map->codes;
}

void perf_map_forget(struct perf_maps *maps, int32_t pid)
{
	struct perf_map *map = known_map(maps, pid);
	if (!map)
		return;
	HASH_DEL(maps->by_pid, map);
	clear(maps, map);
	close_descriptor(&map->fd);
	free(map);
}

void perf_maps_free(struct perf_maps *maps)
{
	while (maps->by_pid)
		perf_map_forget(maps, maps->by_pid->pid);
	arena_free(&maps->arena);
}
