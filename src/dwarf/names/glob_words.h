/* Ruling out most functions for a glob, without demangling them. */
#pragma once

#include "base/arena.h"

/* Words that are in the symbol of every function that the glob matches, mangled or not. */
string_list glob_words(struct arena *arena, const char *glob);
/* Whether each word is in one of the texts. The second may be NULL. */
bool words_are_in(const string_list *words, const char *text, const char *other);
