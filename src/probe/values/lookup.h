/* What the names in a spec mean at one point: DWARF's variables, an SDT probe's arguments, BTF's parameters. */
#pragma once

#include "base/map.h"
#include "dwarf/points/scope.h"
#include "probe/places/places.h"
#include "probe/plan/abilities.h"
#include "probe/values/number.h"

/* What all the lookups for one plan share. */
struct lookup_context {
	struct arena *arena;
	const struct abilities *abilities;
	size_t string_size;
	const struct map *scope_of_term; /* from a TERM_WITHIN to the index of its probe */
	struct map scopes;               /* the variables of each point, listed once */
	struct subcaptures subcaptures;
	const string_list *shown_keys; /* unless this is NULL, a value that none of them names is not read */
	struct map address_keys; /* the terms of spans' keys that are matched by address, though they point to text */
};

/* A parameter that DWARF does not describe. */
struct extra_parameter {
	const char *name;
	struct object object;
};

struct lookup {
	struct arena *arena;
	const struct abilities *abilities;
	const struct map *scope_of_term;
	const struct spec *spec;
	const struct match *match;
	struct point point; /* the match's, or the entry of its function */
	struct image *image;
	bool at_return;       /* `point` is the entry, though the reading is done at the return */
	bool is_late;         /* as in *out@return: a parameter is as it was at the entry, but not what it points to */
	struct lookup *entry; /* for what is read at the function's entry; NULL if that is now */
	const struct number *typed_result; /* a $retval without a type, as an ARG's :TYPE has it; or NULL */
	struct {
		const struct term *term; /* which is compiled already, or NULL */
		struct object object;
	} ready;
	struct scope variables;
	VEC(struct extra_parameter) extra_parameters;
	bool has_signature;
	/* What the names that were looked up so far mean for the site's address. */
	struct {
		uint64_t stored_at; /* a parameter cannot be read at entry, but can from here on; or 0 */
		bool is_pinned;     /* by a register or the stack, which mean something only at this very address */
	} wants;
};

struct lookup lookup_at(struct lookup_context *context, const struct spec *spec, const struct match *match,
                        const struct point *point, bool at_return);
/* An error's cause is CAUSE_NO_SUCH_NAME where the name is not there. */
struct error *lookup_name(struct lookup *lookup, const char *name, const char *file, struct object *object);
/* Whether the program has a variable or an enumerator of that name here. Such a name wins over any other meaning. */
bool lookup_has_name(const struct lookup *lookup, const char *name);
/* What was in a parameter or a register at the entry, as this lookup sees it. */
struct object lookup_from_entry(const struct lookup *lookup, struct object parameter);
/* The parameter at `index`, from 0, or else the word that the calling convention has there. */
struct error *lookup_argument(struct lookup *lookup, uint64_t index, struct object *object);
/* None if the routine returns nothing; only Go has several. */
object_list lookup_results(const struct lookup *lookup);
/* The first of them, or one of type void. */
struct object lookup_result(const struct lookup *lookup);
/* $goid. */
struct error *lookup_goroutine(const struct lookup *lookup, struct object *id);
/* Whether the term is the name of a Go package, and of no variable here. */
bool lookup_is_package(const struct lookup *lookup, const struct term *term);
struct error *lookup_in_package(const struct lookup *lookup, const char *package, const char *name,
                                struct object *object);
bool lookup_is_parameter(const struct lookup *lookup, const char *name);
/* What $params, or $vars, stands for. */
struct error *lookup_list(const struct lookup *lookup, bool with_locals, string_list *list);
/* Where a hit at the point is said to be. */
struct source_position point_position(const struct point *point);
const struct type *lookup_type(const struct lookup *lookup, const char *name);
const struct type *lookup_plain_char(const struct lookup *lookup);
/* From where on the prologue has stored every parameter that it stores; or 0. */
uint64_t lookup_last_store(const struct lookup *lookup);

/* The type of a register or a raw fetch, which a :TYPE replaces rather than converts. */
extern const struct type raw_word;
