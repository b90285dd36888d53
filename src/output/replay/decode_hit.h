/* A hit, a call, a span or a sample, read back by the shapes of its site. */
#pragma once

#include "output/encoding/schema.h"
#include "output/replay/decoder.h"

/* Whether decode_hit reads records of that type. */
bool is_type_of_hit(const char *type);
/* From the decoder's record, which has that type. The hit lives as long as that record. */
void decode_hit(struct decoder *decoder, const char *type, const site_fields_list *sites, struct hit *hit);
