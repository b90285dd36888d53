/* Planning spans: the edges of each place, what must hold between them, and the sites that sinks see. */
#pragma once

#include "probe/sites/sites.h"

/* That each NAME has both ends, with as many keys. It needs only the specs, so it may precede the search for them. */
struct error *spans_check_requests(const request_list *requests);
/* The place of a match whose spec begins or ends spans. */
const struct site_info *span_place_add(struct site_builder *builder, const struct site_info *info,
                                       const struct arguments *arguments);
/* Once all probes are drafted: checks the edges from `first` on against all, and adds their sites to the infos. */
struct error *spans_join_edges(struct drafts *drafts, size_t first, span_site_list *sites);
