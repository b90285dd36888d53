#include "base/error.h"

#include <stdarg.h>

#include "base/buf.h"

#define FORMATTED(text, format) \
	do { \
		struct buf formatted = { 0 }; \
		BUF_FORMAT_ARGUMENTS(&formatted, format); \
		(text) = buf_take(&formatted); \
	} while (0)

struct error *error_new(const char *format, ...)
{
	struct error *error = xalloc(sizeof(*error));
	FORMATTED(error->message, format);
	return error;
}

struct error *error_usage(const char *format, ...)
{
	struct error *error = xalloc(sizeof(*error));
	error->kind = ERROR_USAGE;
	FORMATTED(error->message, format);
	return error;
}

struct error *error_errno(int code, const char *format, ...)
{
	AUTO_FREE char *what = NULL;
	FORMATTED(what, format);
	struct error *error = error_new("%s: %s", what, strerror(code));
	error->code = code;
	return error;
}

struct error *error_because(struct error *error, enum error_cause cause)
{
	error->cause = cause;
	return error;
}

struct error *error_hint(struct error *error, const char *format, ...)
{
	char *old = error->hint; /* the new hint may quote it */
	FORMATTED(error->hint, format);
	free(old);
	return error;
}

struct error *error_prefix(struct error *error, const char *format, ...)
{
	AUTO_FREE char *prefix = NULL;
	AUTO_FREE char *old = error->message;
	FORMATTED(prefix, format);
	error->message = xprintf("%s: %s", prefix, old);
	return error;
}

struct error *error_at(struct error *error, const char *source, struct span span)
{
	if (!error->source) {
		error->source = xcopy(source);
		error->span = span;
	}
	return error;
}

struct error *error_join(struct error *first, struct error *second)
{
	struct error **end = &first;
	while (*end)
		end = &(*end)->next;
	*end = second;
	return first;
}

void error_free(struct error *error)
{
	while (error) {
		struct error *next = error->next;
		free(error->message);
		free(error->hint);
		free(error->source);
		free(error->origin);
		free(error);
		error = next;
	}
}

void note(const struct notes *notes, const char *format, ...)
{
	if (!notes || !notes->say)
		return;
	AUTO_FREE char *text = NULL;
	FORMATTED(text, format);
	notes->say(notes->context, text);
}

void note_progress(const struct notes *notes, const char *text)
{
	if (notes && notes->progress)
		notes->progress(notes->context, text);
}

void note_step(const struct notes *notes, const char *text)
{
	if (notes && notes->step)
		notes->step(notes->context, text);
}

void note_error(const struct notes *notes, struct error *error)
{
	for (const struct error *each = error; each; each = each->next)
		note(notes, "%s%s%s", each->message, each->hint ? "; " : "", each->hint ? each->hint : "");
	error_free(error);
}
