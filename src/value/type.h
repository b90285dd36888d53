/* A program's types, whichever debug format they came from. */
#pragma once

#include "base/arena.h"
#include "value/language.h"
#include "value/reason.h"

struct contents;
struct expr;
struct field_names;

enum type_kind {
	TYPE_VOID,
	TYPE_INTEGER,
	TYPE_BOOL,
	TYPE_FLOAT,
	TYPE_ENUM,
	TYPE_POINTER,
	TYPE_REFERENCE,
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_ARRAY,
	TYPE_FUNCTION,
	TYPE_UNKNOWN,
};

enum float_format { FLOAT_IEEE, FLOAT_X87 };

struct member {
	const char *name; /* NULL if anonymous */
	const struct type *type;
	uint64_t bit_offset;
	unsigned bit_size; /* 0 unless it is a bitfield */
	bool is_base;
	bool is_embedded;     /* in Go, so that its own fields are promoted */
	bool is_virtual_base; /* found through the vtable, whose entry is at vtable_offset */
	int64_t vtable_offset;
	const char *static_name; /* of a static member, which is a global: ::ns::Class::name */
};

struct enumerator {
	uint64_t value;
	const char *name;
};

/* One arm of a Rust enum with data. */
struct variant {
	struct member member; /* named after it, and a struct of its fields */
	bool is_default;      /* it is meant by any discriminant that no other has */
	uint64_t low, high;   /* else its discriminant, cut to that member's size */
};

/* A type, or else a number. */
struct template_argument {
	const struct type *type;
	uint64_t value;
};

#define UNKNOWN_TYPE UNREACHABLE("its dynamic type was not found in the debug info")

/* What an object may turn out to be: a C++ class by its vtable, or a Go type by its descriptor. */
struct dynamic_type {
	uint64_t start, end; /* of that, as linked */
	const char *name;
	const struct type *type;
};

typedef struct {
	struct dynamic_type *items; /* by address */
	size_t count, capacity;
	uint64_t start, end; /* in Go, of all descriptors and their names, whether the debug info has them or not */
} dynamic_type_list;

/* What Go's runtime calls the kinds that DWARF has as plain structs and pointers. */
enum go_kind { GO_OTHER, GO_FUNC = 19, GO_INTERFACE, GO_MAP, GO_POINTER, GO_SLICE, GO_STRING, GO_STRUCT };

/* The inside of a struct, union or enum. It is loaded on first use, since types refer to each other. */
struct type_body {
	void (*load)(struct type_body *body);
	/* Of a Go interface, or of a class with virtual functions. It may be NULL. */
	const dynamic_type_list *(*find_dynamic_types)(const struct type_body *body);
	const char *full_name; /* with its namespaces, in a language that has them; else NULL */
	bool is_defined;
	bool has_variants;          /* a Rust enum with data */
	bool is_uninhabited;        /* one that has no variant */
	struct member discriminant; /* without a type if there is only one variant */
	VEC(struct variant) variants;
	VEC(struct template_argument) template_arguments;
	uint64_t size, alignment;
	/* C++: copying it runs code, so it is passed by address. */
	enum { PASSED_BY_VALUE, PASSED_BY_ADDRESS, PASSED_UNKNOWN } passing;
	bool may_hide_copying; /* a constructor would be one that copies, if its further parameters had defaults */
	VEC(struct member) members, statics;
	VEC(struct enumerator) enumerators;
};

/* A typedef or a qualified type is a copy of what it stands for, under another name. */
struct type {
	enum type_kind kind;
	const char *name; /* as a declaration would spell it */
	const char *tag;  /* the name beneath typedefs and qualifiers, or NULL */
	uint64_t size;    /* use type_size */
	bool is_signed;
	bool is_character; /* plain char, of which strings are made */
	bool is_vector;
	bool is_complex;        /* C's own, which is a struct here */
	bool is_padded;         /* to a power of two: a vector of three, or one of clang's atomic structs */
	bool is_big_endian;     /* of a number of up to eight bytes */
	bool is_network_order;  /* only its name says so, as __be16's does: it is read as it is, and has a view */
	unsigned value_bits;    /* of an integer that does not fill its bytes, else 0 */
	bool is_code_point;     /* Rust's char */
	enum language language; /* of a struct, a union or a pointer */
	enum go_kind go_kind;
	const struct type *map_key, *map_value; /* of GO_MAP */
	const struct reason *why_unknown;       /* of TYPE_UNKNOWN: a reason, or NULL */
	bool points_to_user;                    /* the kernel's __user */
	const struct field_names *field_names;  /* of a tracepoint's field; or NULL */
	enum float_format float_format;
	const struct type *target; /* of a pointer, reference or array */
	bool has_count;
	uint64_t count;
	const struct expr
		*length; /* of an array without a count, such as a slice: how many elements it has at the hit */
	/* The same of a variable-length array. It can be lost while the elements are not, so indexing needs none. */
	const struct expr *bound;
	uint64_t longest; /* of characters that end at a NUL: no more than this are worth reading; or 0 */
	int64_t first_index;
	const struct contents *contents; /* of a value that has no layout, as a slice of a list has none; or NULL */
	struct type_body *body;
};

extern const struct type type_void;

const struct type_body *type_body(const struct type *type);
uint64_t type_size(const struct type *type);
uint64_t type_alignment(const struct type *type);

static inline bool type_is_record(const struct type *type)
{
	return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

/* Of an array: how many elements it has at the hit, if it has no count; or NULL. */
static inline const struct expr *type_length(const struct type *type)
{
	return type->length ? type->length : type->bound;
}

struct type *type_integer(struct arena *arena, unsigned size, bool is_signed);
struct type *type_float(struct arena *arena, unsigned size);
struct type *type_character(struct arena *arena);
struct type *type_pointer(struct arena *arena, const struct type *target);
struct type *type_array(struct arena *arena, const struct type *element, bool has_count, uint64_t count);
struct type *type_renamed(struct arena *arena, const struct type *type, const char *name);
struct type *type_alias(struct arena *arena, const struct type *type, const char *typedef_name);
struct type *type_qualified(struct arena *arena, const struct type *type, const char *qualifier);
/* C's own types and the fixed-width ones, by name; else NULL. */
const struct type *type_builtin(struct arena *arena, const char *name);
/* "int count", "char *name". */
const char *type_declare(struct arena *arena, const struct type *type, const char *name);

enum { MEMBER_PATH_MAX = 16 };

/* The way to a member through anonymous members and base classes. */
struct member_path {
	const struct member *steps[MEMBER_PATH_MAX];
	size_t count;
	bool is_ambiguous; /* two bases have the name */
};

/* As C++ looks a name up, so the last step may be a static member. */
bool type_find_member(const struct type *type, const char *name, struct member_path *path);
/* The name of the global, if `name` means a static member; else NULL. */
const char *type_static_member(const struct type *type, const char *name);
