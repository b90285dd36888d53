/* The hidden sites that show which calls an exception, a panic, longjmp or pthread_exit leaves. */
#pragma once

#include "probe/sites/draft.h"

/*
 * Adds them if any call or span could be left so, in the probed files and in what their programs load. With -a
 * they would be in the libraries of the whole machine, so those are left alone, and the result is false.
 */
bool drafts_add_nonlocal_exits(struct drafts *drafts, const image_list *loaded);
