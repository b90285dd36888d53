#include "record/session/open_spans.h"

#include <utlist.h>

/* Enough for a million blocks of memory with their callers. */
enum { MAX_BYTES = 512 << 20 };

void open_spans_add_sites(struct open_spans *spans, struct arena *arena, const span_site_list *sites)
{
	FOR_EACH(site, sites) {
		const struct span_edge *edges[] = { site->begin, site->end };
		*MAP_ENTER(arena, &spans->sites, KEY(edges), const struct site_info *) = site->info;
	}
}

const struct site_info *open_spans_site(const struct open_spans *spans, const struct span_edge *begin,
                                        const struct span_edge *end)
{
	const struct span_edge *edges[] = { begin, end ? end->like : NULL };
	return *(const struct site_info **)map_find(&spans->sites, KEY(edges));
}

struct open_span *open_spans_find(const struct open_spans *spans, const void *key, size_t key_size)
{
	struct open_span *span;
	HASH_FIND(hh, spans->table, key, key_size, span);
	return span;
}

static size_t size_of(const struct open_span *span)
{
	return sizeof(*span) + span->hh.keylen + beginning_size(&span->beginning);
}

void open_spans_drop(struct open_spans *spans, struct open_span *span)
{
	spans->bytes -= size_of(span);
	if (span->hh.keylen && spans->table)
		HASH_DEL(spans->table, span);
	DL_DELETE2(spans->oldest, span, older, newer);
	beginning_free(&span->beginning);
	free(span);
}

void open_spans_put(struct open_spans *spans, const struct span_edge *edge, struct beginning beginning,
                    struct strand *strand, const void *key, size_t key_size)
{
	struct open_span *span = xresize(NULL, sizeof(*span) + key_size);
	*span = (struct open_span){ .beginning = beginning, .edge = edge };
	span->beginning.is_span = true;
	beginning_join(&span->beginning, strand);
	if (key_size) {
		memcpy(span->key, key, key_size);
		HASH_ADD_KEYPTR(hh, spans->table, span->key, key_size, span);
	}
	DL_APPEND2(spans->oldest, span, older, newer);
	for (spans->bytes += size_of(span); spans->bytes > MAX_BYTES && spans->oldest; spans->forgotten++)
		open_spans_drop(spans, spans->oldest);
}

uint64_t open_spans_drop_all(struct open_spans *spans)
{
	uint64_t count = 0;
	for (; spans->oldest; count++)
		open_spans_drop(spans, spans->oldest);
	return count;
}
