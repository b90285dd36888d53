/* Errors and notes travel up as data; only src/cli prints them. */
#pragma once

#include "base/util.h"

enum error_kind {
	ERROR_FAILURE,
	ERROR_USAGE, /* bad usage or syntax */
};

/* What a caller may need to tell apart, where no errno says it. */
enum error_cause {
	CAUSE_OTHER,
	CAUSE_NO_SUCH_NAME, /* of a variable, at that place */
	CAUSE_OWN_BUG,      /* and none of the user's or the machine's doing */
	CAUSE_NO_PROGRAM,   /* a process has none */
	/* The kernel will not probe one of its own functions: */
	CAUSE_INIT_CODE,
	CAUSE_BLACKLISTED,
	CAUSE_NOTRACE,
	CAUSE_PLACE_REFUSED,
	CAUSE_COUNT
};

/* Bytes of a user's text. */
struct span {
	size_t start, length;
};

/* Its strings may hold anything that a user or a program gave us: escape them when printing. */
struct error {
	enum error_kind kind;
	enum error_cause cause;
	int code; /* errno, or 0 */
	char *message;
	char *hint;   /* the next step, or NULL */
	char *source; /* one line of the user's text, or NULL */
	struct span span;
	char *origin; /* "file:line:column", or NULL */
	struct error *next;
};

#define ERROR_RESULT __attribute__((returns_nonnull, warn_unused_result))

struct error *error_new(const char *format, ...) PRINTF(1, 2) ERROR_RESULT;
struct error *error_usage(const char *format, ...) PRINTF(1, 2) ERROR_RESULT;
/* Appends ": " and the text of `code`. */
struct error *error_errno(int code, const char *format, ...) PRINTF(2, 3) ERROR_RESULT;

/* Each adds to `error` and returns it. */
struct error *error_because(struct error *error, enum error_cause cause) ERROR_RESULT;
struct error *error_hint(struct error *error, const char *format, ...) PRINTF(2, 3) ERROR_RESULT;
struct error *error_prefix(struct error *error, const char *format, ...) PRINTF(2, 3) ERROR_RESULT;
/* The first span given stays, since the innermost is the most exact. */
struct error *error_at(struct error *error, const char *source, struct span span) ERROR_RESULT;

/* Joins two lists, either of which may be empty. */
struct error *error_join(struct error *first, struct error *second);
/* Frees the whole list; NULL is fine. */
void error_free(struct error *error);

/* Returns from the caller if `call` fails. */
#define TRY(call) \
	do { \
		struct error *error_of_try = (call); \
		if (error_of_try) \
			return error_of_try; \
	} while (0)

/* Where the lower layers say what they skipped, and how a slow step is going. */
struct notes {
	void (*say)(void *context, const char *text);
	void (*progress)(void *context, const char *text); /* NULL text: the step is over */
	void *context;
	void (*step)(void *context, const char *text); /* of setting up, shown if that takes long; NULL: it is over */
	struct notebook *book;                         /* or NULL */
};

/* All accept NULL for `notes`. */
void note(const struct notes *notes, const char *format, ...) PRINTF(2, 3);
void note_progress(const struct notes *notes, const char *text);
void note_step(const struct notes *notes, const char *text);
/* Says an error, with its hint, as a note, and frees it. */
void note_error(const struct notes *notes, struct error *error);
