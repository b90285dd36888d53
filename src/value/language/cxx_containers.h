/* The strings and containers of libstdc++ and libc++, for the table in cxx.c. */
#pragma once

#include "value/language/recogniser.h"

void describe_cxx_string(struct recogniser *recogniser);
void describe_cxx_string_view(struct recogniser *recogniser);
void describe_cxx_vector(struct recogniser *recogniser);
void describe_cxx_bit_vector(struct recogniser *recogniser);
void describe_cxx_span(struct recogniser *recogniser);
void describe_libstdcxx_deque(struct recogniser *recogniser);
void describe_libcxx_deque(struct recogniser *recogniser);
void describe_cxx_list(struct recogniser *recogniser);
void describe_cxx_forward_list(struct recogniser *recogniser);
void describe_cxx_tree(struct recogniser *recogniser);
void describe_cxx_hash_table(struct recogniser *recogniser);
