/*
 * The words that a call's entry saves, for the loads that its return makes through them, as in buf[:$retval]. They are
 * kept in a map that forgets the oldest. A return logs the word that it found, and the recorder, which pairs calls
 * exactly, believes the loads only if that is its own word too.
 */
#pragma once

#include "tracefs/bpf/body/site_code.h"

enum { MOST_SAVED_WORDS = 1 << 16 };

void compile_saved_word_step(const struct site_code *site, step_id id);
void compile_saving(const struct site_code *site);
