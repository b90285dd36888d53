#include "value/capture/strings.h"

#include "base/text.h"

static size_t bytes_wanted(const struct capture_run *run, const struct string_bounds *bounds)
{
	return bounds->length ? MIN(run->log[bounds->length].word, bounds->size) : string_extent(bounds);
}

size_t string_wanted(const struct capture_run *run, const struct string_bounds *bounds, struct logged *result)
{
	*result = (struct logged){ .reason = bounds->length ? run->log[bounds->length].reason : NULL, .bytes = "" };
	return result->reason ? 0 : bytes_wanted(run, bounds);
}

size_t string_settle(const struct capture_run *run, const struct string_bounds *bounds, struct string_bytes bytes,
                     struct logged *result)
{
	size_t needed = bytes_wanted(run, bounds);
	uint64_t length = bounds->length ? run->log[bounds->length].word : strnlen(bytes.data, bytes.size);
	if (!bounds->length)
		needed = MIN(length + 1, needed);
	if (bytes.size < needed) {
		*result = (struct logged){ .reason = bytes.why_no_more };
		return 0;
	}
	*result = (struct logged){ .word = MIN(length, bounds->size),
		                   .bytes = bytes.data,
		                   .is_truncated = length > bounds->size };
	return needed;
}

/* A NUL would end the text for the matcher, so a control that the pattern lacks stands for it. */
static char *without_nuls(const struct logged *text, const char *pattern)
{
	char stand_in = 1, *copy = xalloc(text->word + 1);
	while (stand_in < ' ' && strchr(pattern, stand_in))
		stand_in++;
	for (size_t i = 0; i < text->word; i++)
		copy[i] = (char)(text->bytes[i] ? text->bytes[i] : stand_in);
	return copy;
}

/* A truncated string is settled by a glob that matches it and ends in *, or whose literal start differs. */
static const struct reason *match(const struct logged *text, const struct logged *glob, uint64_t *result)
{
	AUTO_FREE char *pattern = xprintf("%.*s", (int)glob->word, glob->bytes);
	AUTO_FREE char *subject = without_nuls(text, pattern);
	*result = text_matches(pattern, subject);
	size_t literal = MIN(strcspn(pattern, "*?[\\"), strlen(subject));
	bool is_settled = *result ? ends_with(pattern, "*") : strncmp(pattern, subject, literal) != 0;
	return glob->is_truncated || (text->is_truncated && !is_settled) ? &reason_truncated : NULL;
}

const struct reason *string_compare(enum operation operation, const struct logged *left, const struct logged *right,
                                    uint64_t *result)
{
	if (operation == OP_TEXT_MATCHES)
		return match(left, right, result);
	size_t common = MIN(left->word, right->word);
	bool starts_alike = common == 0 || memcmp(left->bytes, right->bytes, common) == 0;
	*result = starts_alike && left->word == right->word && !left->is_truncated && !right->is_truncated;
	bool left_may_go_on = left->is_truncated && (right->is_truncated || left->word < right->word);
	bool right_may_go_on = right->is_truncated && right->word < left->word;
	return starts_alike && (left_may_go_on || right_may_go_on) ? &reason_truncated : NULL;
}
