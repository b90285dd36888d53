/*
 * Each line is parsed, decoded and handed to the sink before the next is read. The reader goes through these stages:
 *
 *	EXPECTING_START		the first line must be a start record; anything else ends the reading with an error
 *	GATHERING_SITES		sites records add to the sites that the sink will start with
 *	REPLAYING		from the first hit, loss or note; sites records go to the sink's add_sites
 *	AT_SECOND_RUN		another start record: the sink ends, and the rest is not read
 *
 * After the first line, one that cannot be decoded is skipped and counted, unless it is the last and has no ending:
 * then the recording was cut short.
 */
#include "output/replay/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "base/notebook.h"
#include "base/text.h"
#include "output/output.h"
#include "output/replay/decode_hit.h"
#include "output/replay/decode_site.h"
#include "output/replay/line_source.h"
#include "output/replay/wrong_file.h"

enum { DAMAGED_LINES_NAMED = 10 };

enum stage { EXPECTING_START, GATHERING_SITES, REPLAYING, AT_SECOND_RUN };

struct recording {
	struct line_source source;
	struct decoder decoder;
	const struct notes *notes;
	struct sink *sink;
	enum stage stage;
	bool owns_descriptor, is_one_of_several;
	struct error *input_error;

	struct arena arena;
	struct run_info run;
	VEC(const struct site_info *) sites;
	site_fields_list fields;
	struct run_totals totals;
	bool has_totals;

	uint64_t hits, damaged, first_damaged;
	uint64_t cut_line; /* or 0 */
};

static void reader_free(struct recording *reader)
{
	if (reader->owns_descriptor)
		close(reader->source.fd);
	error_free(reader->input_error);
	buf_free(&reader->source.held);
	decoder_free(&reader->decoder);
	arena_free(&reader->arena);
}

static void read_sites(struct recording *reader)
{
	struct decoder *decoder = &reader->decoder;
	const struct json *list = decode_required(decoder, decoder->record, "sites", JSON_ARRAY);
	/* After a gap, every index would name the wrong site. */
	if (decode_count(decoder, decoder->record, "first", UINT64_MAX) != reader->sites.count)
		decoder_fail(decoder, "its sites do not follow on from those before it");
	for (size_t i = 0; i < json_element_count(list) && !decoder->problem; i++) {
		struct site_info *site = decode_site(decoder, &list->children[i], &reader->arena);
		site->index = reader->sites.count;
		site->host = reader->run.host;
		if (decoder->problem)
			break;
		PUSH(&reader->arena, &reader->sites, site);
		site_fields_add(&reader->arena, &reader->fields, site);
	}
}

static void read_specs(struct recording *reader)
{
	const struct json *list = decode_optional(&reader->decoder, reader->decoder.record, "specs", JSON_ARRAY);
	for (size_t i = 0; i < json_element_count(list); i++) {
		const char *spec = json_string(&list->children[i]);
		if (spec)
			PUSH(&reader->arena, &reader->run.specs, arena_strdup(&reader->arena, spec));
		else
			decoder_fail(&reader->decoder, "one of its specs is not a string");
	}
}

static void check_precision(struct recording *reader)
{
	const struct json *check = json_member(reader->decoder.record, "precision_check");
	unsigned __int128 bits;
	reader->decoder.rounded = check && (!json_to_integer(check, false, &bits) || bits != PRECISION_CHECK);
	if (reader->decoder.rounded)
		note(reader->notes,
		     "%s went through a tool that rounds large integers, as jq 1.6 does: any of 2^53 or more "
		     "is shown as unreachable. The original recording has them",
		     reader->source.name);
}

static struct error *read_start(struct recording *reader)
{
	struct decoder *decoder = &reader->decoder;
	const struct json *record = decoder->record;
	uint64_t format = decode_required_count(decoder, record, "format", UINT64_MAX);
	if (format > RECORDING_FORMAT)
		return error_hint(error_new("%s has format %" PRIu64 ", and this probectl reads only format %d",
		                            reader->source.name, format, RECORDING_FORMAT),
		                  "read it with a newer probectl");
	reader->run.host = arena_strdup(&reader->arena, decode_text(decoder, record, "host"));
	reader->run.kernel = arena_strdup(&reader->arena, decode_text(decoder, record, "kernel"));
	reader->run.engine = arena_strdup(&reader->arena, decode_text(decoder, record, "engine"));
	reader->run.command = arena_strdup(&reader->arena, decode_text(decoder, record, "command"));
	reader->run.more_sites = decode_flag(decoder, record, "more_sites");
	const char *realtime = decode_text(decoder, record, "realtime_ns");
	reader->run.realtime_ns = realtime ? strtoull(realtime, NULL, 10) : 0;
	read_specs(reader);
	read_sites(reader);
	if (decoder->problem)
		return error_new("%s: the start record, on line %" PRIu64 ", is damaged: %s", reader->source.name,
		                 reader->source.number, decoder->problem);
	check_precision(reader);
	reader->stage = GATHERING_SITES;
	return NULL;
}

static struct error *read_first_line(struct recording *reader, const struct line *line)
{
	struct decoder *decoder = &reader->decoder;
	const char *name = reader->source.name;
	TRY(wrong_file_error(name, line->text, line->length, line->complete));
	decoder_parse(decoder, line->text, line->length);
	if (decoder->problem && !line->complete && line->text[0] == '{')
		return error_new("%s is cut short in its first line, so it holds no hits", name);
	if (decoder->problem) {
		AUTO_FREE char *reason = xprintf("line %" PRIu64 ": %s", reader->source.number, decoder->problem);
		return not_a_recording(name, reason);
	}
	if (!same_text(decode_text(decoder, decoder->record, "type"), "start"))
		return error_hint(not_a_recording(name, "it does not begin with a start record"),
		                  "when you filter a recording, keep its first line, which describes the hits");
	return read_start(reader);
}

/* The sink starts as late as it can, so that a table knows the keys of sites that did not fit the start record. */
static struct error *begin_replay(struct recording *reader)
{
	if (reader->stage != GATHERING_SITES)
		return NULL;
	reader->stage = REPLAYING;
	reader->run.sites = reader->sites.items;
	reader->run.site_count = reader->sites.count;
	return reader->sink->start(reader->sink, &reader->run);
}

static struct error *read_more_sites(struct recording *reader)
{
	size_t first = reader->sites.count;
	read_sites(reader);
	if (reader->stage == GATHERING_SITES || reader->sites.count == first)
		return NULL;
	return reader->sink->add_sites(reader->sink, &reader->sites.items[first], reader->sites.count - first);
}

static void read_shape(struct recording *reader)
{
	struct decoder *decoder = &reader->decoder;
	struct arena *arena = &reader->arena;
	const char *name = json_string(decode_required(decoder, decoder->record, "name", JSON_STRING));
	const struct shape *shape =
		decode_shape(decoder, decode_required(decoder, decoder->record, "shape", JSON_OBJECT), arena);
	if (!decoder->problem && name)
		*MAP_ENTER(arena, &decoder->definitions, TEXT_KEY(name), struct definition) =
			(struct definition){ arena_strdup(arena, name), field_new(arena, shape) };
}

static struct error *read_hit(struct recording *reader, const char *type)
{
	struct hit hit;
	decode_hit(&reader->decoder, type, &reader->fields, &hit);
	if (reader->decoder.problem)
		return NULL;
	reader->hits += hit.site->kind != HIT_SAMPLE && !hit.why_unfinished;
	return reader->sink->hit(reader->sink, &hit);
}

static struct error *read_lost(struct recording *reader)
{
	struct decoder *decoder = &reader->decoder;
	uint64_t ns = decode_required_count(decoder, decoder->record, "ns", UINT64_MAX);
	uint64_t count = decode_required_count(decoder, decoder->record, "count", UINT64_MAX);
	return decoder->problem ? NULL : reader->sink->lost(reader->sink, ns, count);
}

static struct error *read_note(struct recording *reader)
{
	struct decoder *decoder = &reader->decoder;
	uint64_t ns = decode_count(decoder, decoder->record, "ns", UINT64_MAX);
	const char *text = json_string(decode_required(decoder, decoder->record, "text", JSON_STRING));
	if (decoder->problem)
		return NULL;
	if (reader->is_one_of_several)
		note_about(reader->notes, NOTE_FOR_USER, reader->source.name, ": %s", text);
	else
		note(reader->notes, "%s", text);
	return reader->sink->note(reader->sink, ns, text);
}

static void read_end(struct recording *reader)
{
	struct decoder *decoder = &reader->decoder;
	const struct json *record = decoder->record;
	struct run_totals *totals = &reader->totals;
	totals->hits = decode_required_count(decoder, record, "hits", UINT64_MAX);
	totals->lost = decode_required_count(decoder, record, "lost", UINT64_MAX);
	totals->filtered = decode_count(decoder, record, "filtered", UINT64_MAX);
	totals->unjudged = decode_count(decoder, record, "unjudged", UINT64_MAX);
	totals->unpaired = decode_count(decoder, record, "unpaired", UINT64_MAX);
	totals->samples = decode_count(decoder, record, "samples", UINT64_MAX);
	totals->lost_samples = decode_count(decoder, record, "lost_samples", UINT64_MAX);
	totals->has_exit = json_member(record, "exit") != NULL;
	totals->exit = (int)decode_count(decoder, record, "exit", INT_MAX);
	totals->signal = (int)decode_count(decoder, record, "signal", NSIG - 1);
	reader->has_totals = !decoder->problem;
}

static struct error *read_record(struct recording *reader, const char *type)
{
	if (is_type_of_hit(type)) {
		TRY(begin_replay(reader));
		return read_hit(reader, type);
	}
	if (same_text(type, "sites"))
		return read_more_sites(reader);
	if (same_text(type, "lost") || same_text(type, "note")) {
		TRY(begin_replay(reader));
		return same_text(type, "lost") ? read_lost(reader) : read_note(reader);
	}
	if (same_text(type, "shape"))
		read_shape(reader);
	if (same_text(type, "end"))
		read_end(reader);
	if (same_text(type, "start")) {
		TRY(begin_replay(reader));
		reader->stage = AT_SECOND_RUN;
	}
	return NULL;
}

static struct error *read_later_line(struct recording *reader, const struct line *line)
{
	struct decoder *decoder = &reader->decoder;
	decoder_parse(decoder, line->text, line->length);
	const struct json *type = decode_required(decoder, decoder->record, "type", JSON_STRING);
	return decoder->problem ? NULL : read_record(reader, json_string(type));
}

static void skip_damaged_line(struct recording *reader)
{
	if (!reader->damaged++)
		reader->first_damaged = reader->source.number;
	if (reader->damaged <= DAMAGED_LINES_NAMED)
		note(reader->notes, "%s: skipped line %" PRIu64 ", which is damaged: %s", reader->source.name,
		     reader->source.number, reader->decoder.problem);
}

static void trim_start(struct line *line)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	size_t skipped = 0;
	if (line->length >= strlen(byte_order_mark) &&
	    memcmp(line->text, byte_order_mark, strlen(byte_order_mark)) == 0)
		skipped = strlen(byte_order_mark);
	while (skipped < line->length && (line->text[skipped] == ' ' || line->text[skipped] == '\t'))
		skipped++;
	line->text += skipped;
	line->length -= skipped;
}

static struct error *read_line(struct recording *reader, struct line *line)
{
	trim_start(line);
	if (!line->length)
		return NULL;
	if (reader->stage == EXPECTING_START)
		return read_first_line(reader, line);
	TRY(read_later_line(reader, line));
	if (reader->decoder.problem && !line->complete && !reader->has_totals)
		reader->cut_line = reader->source.number;
	else if (reader->decoder.problem)
		skip_damaged_line(reader);
	return NULL;
}

static struct error *take_input_error(struct recording *reader)
{
	struct error *error = reader->input_error;
	reader->input_error = NULL;
	return error;
}

static struct error *second_run_error(const struct recording *reader)
{
	return error_hint(error_new("%s: a second recording starts on line %" PRIu64 ", and was not read",
	                            reader->source.name, reader->source.number),
	                  "keep each run in a file of its own");
}

/* A failure of the input is kept for the end, so that the sink can still show what came before it. */
struct error *recording_step(struct recording *reader, bool *is_over)
{
	struct line line;
	*is_over = false;
	if (reader->stage == AT_SECOND_RUN) {
		reader->input_error = second_run_error(reader);
	} else if (line_source_next(&reader->source, &line)) {
		return read_line(reader, &line);
	} else if (!reader->source.exhausted) {
		if (reader->stage == REPLAYING)
			TRY(reader->sink->flush(reader->sink));
		if (!(reader->input_error = line_source_fill(&reader->source)))
			return NULL;
	}
	*is_over = true;
	if (reader->stage != EXPECTING_START)
		return NULL;
	struct error *error = take_input_error(reader);
	return error ? error : not_a_recording(reader->source.name, "it is empty");
}

static void say_what_is_missing(const struct recording *reader)
{
	const char *name = reader->source.name;
	const char *caution = "hits may be missing, and the totals are not known";
	if (reader->cut_line)
		note(reader->notes, "%s is cut short in line %" PRIu64 ", after %" PRIu64 " hit%s: %s", name,
		     reader->cut_line, reader->hits, plural(reader->hits), caution);
	else if (!reader->has_totals)
		note(reader->notes, "%s is cut short: it has no end record after %" PRIu64 " hit%s, so %s", name,
		     reader->hits, plural(reader->hits), caution);
	else if (reader->totals.hits != reader->hits && !reader->damaged)
		note(reader->notes,
		     "%s holds %" PRIu64 " hit%s, but the run had %" PRIu64 ": it was filtered or edited", name,
		     reader->hits, plural(reader->hits), reader->totals.hits);
}

static struct error *finish(struct recording *reader, bool read_all, struct buf *closing_line)
{
	TRY(begin_replay(reader));
	TRY(reader->sink->end(reader->sink, reader->has_totals ? &reader->totals : NULL));
	if (read_all)
		say_what_is_missing(reader);
	if (reader->has_totals && closing_line)
		output_closing_line(&reader->run, &reader->totals, closing_line);
	if (reader->damaged)
		return error_new("%s: skipped %" PRIu64 " damaged line%s, from line %" PRIu64 " on",
		                 reader->source.name, reader->damaged, plural(reader->damaged), reader->first_damaged);
	return NULL;
}

struct error *recording_finish(struct recording *reader, struct buf *closing_line)
{
	struct error *input_error = take_input_error(reader);
	return error_join(finish(reader, !input_error, closing_line), input_error);
}

static struct error *open_source(struct recording *reader, const char *path)
{
	if (same_text(path, "-")) {
		reader->source = (struct line_source){ .name = "standard input", .fd = STDIN_FILENO };
		return NULL;
	}
	reader->source = (struct line_source){ .name = path, .fd = open(path, O_RDONLY | O_CLOEXEC) };
	reader->owns_descriptor = reader->source.fd >= 0;
	if (reader->owns_descriptor)
		return NULL;
	struct error *error = error_errno(errno, "cannot open %s", path);
	if (error->code == EACCES)
		return error_hint(error, "a recording is private to the user who made it; 'sudo chown' hands it over");
	return error;
}

struct error *recording_open(const char *path, const struct notes *notes, struct sink *sink, struct recording **reader)
{
	*reader = xalloc(sizeof(**reader));
	**reader = (struct recording){ .notes = notes, .sink = sink, .is_one_of_several = true };
	return open_source(*reader, path);
}

void recording_close(struct recording *reader)
{
	reader_free(reader);
	free(reader);
}

static struct error *replay(struct recording *reader, struct buf *closing_line)
{
	for (bool is_over = false; !is_over;)
		TRY(recording_step(reader, &is_over));
	return recording_finish(reader, closing_line);
}

struct error *recording_read(const char *path, const struct notes *notes, struct sink *sink, struct buf *closing_line)
{
	CLEANUP(reader_free) struct recording reader = { .notes = notes, .sink = sink };
	TRY(open_source(&reader, path));
	return replay(&reader, closing_line);
}

struct error *recording_read_memory(const void *bytes, size_t size, const struct notes *notes, struct sink *sink,
                                    struct buf *closing_line)
{
	CLEANUP(reader_free) struct recording reader = { .notes = notes, .sink = sink };
	reader.source = (struct line_source){ .name = "the recording", .fd = -1, .memory = bytes, .memory_size = size };
	return replay(&reader, closing_line);
}
