/* Moving sites off instructions that the engine cannot probe, and onto cheaper ones. */
#pragma once

#include "probe/sites/draft.h"

struct refused_site {
	struct site *site;
	const char *why;
};

typedef VEC(struct refused_site) refused_sites;

/* Sorts the drafts, as site_compare does, before and after. Returns those that found no place. */
refused_sites drafts_move(struct drafts *drafts);
