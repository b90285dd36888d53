/* The sites that follow the futures of a Rust async fn. */
#pragma once

#include "probe/sites/sites.h"

/* For a match that has a future. */
void sites_add_polls(struct site_builder *builder, const struct match *match, const struct arguments *arguments);
