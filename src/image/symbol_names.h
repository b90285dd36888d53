/* What a symbol's name says: its suffixes, and how the source spells it. */
#pragma once

#include "image/symbols.h"

/* What the compiler's suffix says of a function: charge.constprop.0, parse.part.0, main.cold. */
/* Of several suffixes, that whose kind is listed last decides. */
enum clone_kind { CLONE_NONE, CLONE_RENAMED, CLONE_CHANGED, CLONE_PIECE };
/* *length is that of the name without its suffixes. */
enum clone_kind symbol_clone_kind(const char *name, size_t *length);
/* The same for a symbol. In Go's main.clone, the second word is no suffix. */
enum clone_kind symbol_suffix(const struct symbol *symbol, size_t *length);
/* A C++ or Rust name as in the source; else NULL. The caller frees it. */
char *symbol_demangle(const char *name, bool with_parameters);
/* Whether it is a run of instructions that LLVM has taken out of several functions. `name` may be NULL. */
bool symbol_is_outlined(const char *name);
