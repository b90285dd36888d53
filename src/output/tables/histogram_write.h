/* A histogram as bars of text, or as one line of JSON. */
#pragma once

#include "output/tables/histogram.h"
#include "output/tables/table_write.h"

/* `interval` may be NULL. */
struct error *histogram_write(const struct histogram *histogram, const struct interval *interval,
                              struct stream *stream);
