#include "base/notebook.h"

#include "base/buf.h"

enum { MOST_SUBJECTS_NAMED = 12, ENOUGH_CHARACTERS = 200 };

const char *names_joined(struct arena *arena, const string_list *names, size_t most)
{
	AUTO_BUF struct buf text = { 0 };
	for (size_t i = 0; i < MIN(names->count, most); i++)
		buf_printf(&text, "%s%s", i ? ", " : "", names->items[i]);
	if (names->count > most)
		buf_printf(&text, " and %zu more", names->count - most);
	return arena_strdup(arena, buf_string(&text));
}

static struct merged_note *note_with_text(struct notebook *book, const char *text, enum note_reach reach)
{
	struct merged_note *merged =
		MAP_ENTER(&book->arena, &book->waiting_by_text, TEXT_KEY(text), struct merged_note);
	if (!merged->text) {
		*merged = (struct merged_note){ .text = arena_strdup(&book->arena, text), .reach = reach };
		PUSH(&book->arena, &book->waiting, merged);
	}
	return merged;
}

void note_about(const struct notes *notes, enum note_reach reach, const char *subject, const char *format, ...)
{
	AUTO_BUF struct buf text = { 0 };
	BUF_FORMAT_ARGUMENTS(&text, format);
	if (!notes || !notes->book) {
		note(notes, "%s%s", subject, buf_string(&text));
		return;
	}
	struct merged_note *merged = note_with_text(notes->book, buf_string(&text), reach);
	if (map_add(&notes->book->arena, &merged->subject_set, TEXT_KEY(subject)))
		PUSH(&notes->book->arena, &merged->subjects, arena_strdup(&notes->book->arena, subject));
}

/* C++'s names can have hundreds of characters each. */
static size_t count_to_name(const string_list *subjects)
{
	size_t count = 0;
	for (size_t length = 0; count < MIN(subjects->count, MOST_SUBJECTS_NAMED) && length < ENOUGH_CHARACTERS;
	     count++)
		length += strlen(subjects->items[count]);
	return count;
}

void notes_say_waiting(const struct notes *notes)
{
	struct notebook *book = notes ? notes->book : NULL;
	if (!book)
		return;
	struct arena *arena = &book->arena;
	FOR_EACH(each, &book->waiting) {
		const struct merged_note *merged = *each;
		note(notes, "%s%s", names_joined(arena, &merged->subjects, count_to_name(&merged->subjects)),
		     merged->text);
		if (merged->reach == NOTE_FOR_RECORDING)
			PUSH(arena, &book->for_recording,
			     arena_printf(arena, "%s%s", names_joined(arena, &merged->subjects, SIZE_MAX),
			                  merged->text));
	}
	book->waiting.count = 0;
	book->waiting_by_text = (struct map){ 0 };
}
