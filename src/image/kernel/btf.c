#include "image/kernel/btf.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "base/file.h"
#include "base/map.h"
#include "image/kernel/kernel.h"
#include "image/kernel/module.h"

enum { MAX_DEPTH = 64 };

struct named_function {
	uint32_t id;
	unsigned symbols; /* that bear the name */
};

struct btf_types {
	struct arena *arena;
	struct btf *btf; /* or NULL */
	const struct type **converted;
	struct map functions; /* from a name to its struct named_function */
	unsigned scans;
	bool statics_may_differ;
};

struct lazy_body {
	struct type_body body;
	struct btf_types *types;
	const struct btf_type *raw;
};

static const struct type unknown_type = { .kind = TYPE_UNKNOWN, .name = "?" };

static void release_btf(void *btf)
{
	btf__free(btf);
}

static struct btf *parse(struct image *image, const char *path, struct btf *base)
{
	struct btf *btf = btf__parse_split(path, base);
	if (libbpf_get_error(btf))
		return NULL;
	image_on_free(image, release_btf, btf);
	return btf;
}

/* A file's own section if it has one; else the running kernel's, if that is the same code. */
static struct btf *load(struct image *image)
{
	static const char running[] = "/sys/kernel/btf/vmlinux";
	const char *own = elf_section_named(image->elf, ".BTF")
	                          ? arena_printf(&image->arena, "/proc/self/fd/%d", image->fd)
	                          : NULL;
	if (image->kind == IMAGE_PROGRAM || (image->elf && !own))
		return NULL;
	libbpf_set_print(NULL);
	if (image->kind == IMAGE_KERNEL)
		return parse(image, own ? own : running, NULL);
	/* A module's BTF builds on that of the kernel for which it was made. */
	struct btf *base = !own || kernel_module_suits_release(image) ? parse(image, running, NULL) : NULL;
	return base ? parse(image, own ? own : arena_printf(&image->arena, "/sys/kernel/btf/%s", image->name), base)
	            : NULL;
}

/*
 * clang drops parameters of static functions and keeps their names. Since 6.5 the kernel leaves those out of BTF.
 * No test shows it: that takes an older kernel that clang built.
 */
static bool may_misdescribe_statics(void)
{
	AUTO_BUF struct buf version = { 0 };
	error_free(file_read("/proc/version", 4096, &version));
	return strstr(buf_string(&version), "clang version") && !kernel_is_at_least(6, 5);
}

static struct btf_types *types_of(struct image *image)
{
	if (!image->btf) {
		struct btf_types *types = image->btf = ARENA_NEW(&image->arena, struct btf_types);
		*types = (struct btf_types){ .arena = &image->arena, .btf = load(image) };
		types->statics_may_differ = types->btf && may_misdescribe_statics();
		types->converted =
			ARENA_ARRAY(&image->arena, const struct type *, types->btf ? btf__type_cnt(types->btf) : 0);
	}
	return image->btf->btf ? image->btf : NULL;
}

bool btf_is_present(struct image *image)
{
	return types_of(image) != NULL;
}

static const struct type *convert(struct btf_types *types, uint32_t id, unsigned depth);

static const char *name_at(const struct btf_types *types, uint32_t offset)
{
	const char *name = btf__name_by_offset(types->btf, offset);
	return name && *name ? name : NULL;
}

static uint64_t enumerator_value(const struct btf_type *raw, unsigned index)
{
	if (btf_is_enum64(raw))
		return btf_enum64_value(btf_enum64(raw) + index);
	return btf_kflag(raw) ? (uint64_t)(int64_t)btf_enum(raw)[index].val : (uint32_t)btf_enum(raw)[index].val;
}

static const char *enumerator_name(const struct btf_types *types, const struct btf_type *raw, unsigned index)
{
	return name_at(types, btf_is_enum64(raw) ? btf_enum64(raw)[index].name_off : btf_enum(raw)[index].name_off);
}

static void load_body(struct type_body *body)
{
	const struct lazy_body *lazy = CONTAINER_OF(body, struct lazy_body, body);
	const struct btf_type *raw = lazy->raw;
	body->is_defined = !btf_is_fwd(raw);
	body->size = body->is_defined ? raw->size : 0;
	for (unsigned i = 0; i < btf_vlen(raw); i++) {
		if (btf_is_composite(raw))
			PUSH(lazy->types->arena, &body->members,
			     { .name = name_at(lazy->types, btf_members(raw)[i].name_off),
			       .type = convert(lazy->types, btf_members(raw)[i].type, 0),
			       .bit_offset = btf_member_bit_offset(raw, i),
			       .bit_size = btf_member_bitfield_size(raw, i) });
		else if (enumerator_name(lazy->types, raw, i))
			PUSH(lazy->types->arena, &body->enumerators,
			     { enumerator_value(raw, i), enumerator_name(lazy->types, raw, i) });
	}
	SORT(&body->enumerators, compare_leading_u64);
}

static const struct type *convert_tagged(struct btf_types *types, const struct btf_type *raw)
{
	bool is_enum = btf_is_any_enum(raw), is_union = btf_is_union(raw) || (btf_is_fwd(raw) && btf_kflag(raw));
	struct lazy_body *lazy = ARENA_NEW(types->arena, struct lazy_body);
	*lazy = (struct lazy_body){ .body.load = load_body, .types = types, .raw = raw };
	struct type *type = ARENA_NEW(types->arena, struct type);
	*type = (struct type){ .kind = is_enum    ? TYPE_ENUM
		                       : is_union ? TYPE_UNION
		                                  : TYPE_STRUCT,
		               .tag = name_at(types, raw->name_off),
		               .size = is_enum ? raw->size : 0,
		               .is_signed = is_enum && btf_kflag(raw),
		               .body = &lazy->body };
	type->name = arena_printf(types->arena, "%s %s",
	                          is_enum    ? "enum"
	                          : is_union ? "union"
	                                     : "struct",
	                          type->tag ? type->tag : "{...}");
	return type;
}

static const struct type *convert_number(struct btf_types *types, const struct btf_type *raw, const char *name)
{
	struct type *type = btf_is_float(raw)
	                            ? type_float(types->arena, raw->size)
	                            : type_integer(types->arena, raw->size, btf_int_encoding(raw) & BTF_INT_SIGNED);
	type->name = name;
	type->is_character = same_text(name, "char");
	if (btf_is_int(raw) && (btf_int_encoding(raw) & BTF_INT_BOOL))
		type->kind = TYPE_BOOL;
	return type;
}

/* A kernel that clang built says which pointers are __user. No test has such a kernel. */
static bool is_tagged_user(struct btf_types *types, uint32_t id)
{
	const struct btf_type *raw = btf__type_by_id(types->btf, id);
	return raw && btf_is_type_tag(raw) && same_text(name_at(types, raw->name_off), "user");
}

static const struct type *convert_new(struct btf_types *types, const struct btf_type *raw, unsigned depth)
{
	struct arena *arena = types->arena;
	const char *name = name_at(types, raw->name_off);
	if (btf_is_composite(raw) || btf_is_any_enum(raw) || btf_is_fwd(raw))
		return convert_tagged(types, raw);
	if ((btf_is_int(raw) || btf_is_float(raw)) && name)
		return convert_number(types, raw, name);
	if (btf_is_array(raw))
		return type_array(arena, convert(types, btf_array(raw)->type, depth), btf_array(raw)->nelems,
		                  btf_array(raw)->nelems);
	const struct type *target = convert(types, raw->type, depth);
	switch (btf_kind(raw)) {
	case BTF_KIND_PTR: {
		struct type *pointer = type_pointer(arena, target);
		pointer->points_to_user = is_tagged_user(types, raw->type);
		return pointer;
	}
	case BTF_KIND_TYPEDEF:
		return name ? type_alias(arena, target, name) : target;
	case BTF_KIND_CONST:
	case BTF_KIND_VOLATILE:
		return type_qualified(arena, target, btf_is_const(raw) ? "const" : "volatile");
	case BTF_KIND_RESTRICT:
	case BTF_KIND_TYPE_TAG:
		return target;
	case BTF_KIND_FUNC_PROTO:
		return arena_copy(arena,
		                  &(struct type){ .kind = TYPE_FUNCTION, .name = type_declare(arena, target, "(...)") },
		                  sizeof(struct type));
	default:
		return &unknown_type;
	}
}

static const struct type *convert(struct btf_types *types, uint32_t id, unsigned depth)
{
	if (id == 0)
		return &type_void;
	if (id >= btf__type_cnt(types->btf) || depth > MAX_DEPTH)
		return &unknown_type;
	if (!types->converted[id])
		types->converted[id] = convert_new(types, btf__type_by_id(types->btf, id), depth + 1);
	return types->converted[id];
}

static uint32_t find_id(const struct btf_types *types, const char *name, unsigned kind, size_t *count)
{
	uint32_t found = 0;
	*count = 0;
	for (uint32_t id = 1, end = btf__type_cnt(types->btf); id < end; id++) {
		const struct btf_type *raw = btf__type_by_id(types->btf, id);
		if (btf_kind(raw) == kind && same_text(name_at(types, raw->name_off), name)) {
			found = id;
			++*count;
		}
	}
	return found;
}

/* Enters those called `only`, or all if that is NULL. */
static void index_functions(struct btf_types *types, struct image *image, const char *only)
{
	const struct btf *base = btf__base_btf(types->btf);
	for (uint32_t id = base ? btf__type_cnt(base) : 1, end = btf__type_cnt(types->btf); id < end; id++) {
		const struct btf_type *raw = btf__type_by_id(types->btf, id);
		const char *name = btf_is_func(raw) ? name_at(types, raw->name_off) : NULL;
		if (name && (!only || same_text(name, only)))
			*MAP_ENTER(types->arena, &types->functions, TEXT_KEY(name), struct named_function) =
				(struct named_function){ .id = id };
	}
	FOR_EACH(symbol, &image_symbols(image)->all) {
		if (symbol->kind != SYMBOL_FUNCTION || (only && !same_text(symbol->name, only)))
			continue;
		struct named_function *function = map_find(&types->functions, TEXT_KEY(symbol->name));
		if (function)
			function->symbols++;
	}
}

/* BTF has one entry for a name, however many functions bear it; and none for a clone. */
static const struct btf_type *find_prototype(struct btf_types *types, struct image *image, const char *name)
{
	enum { MOST_SCANS = 8 }; /* then it pays to enter all of a kernel's 50,000 */
	if (types->scans <= MOST_SCANS && !map_find(&types->functions, TEXT_KEY(name))) {
		index_functions(types, image, types->scans < MOST_SCANS ? name : NULL);
		types->scans++;
	}
	const struct named_function *function = map_find(&types->functions, TEXT_KEY(name));
	if (!function || function->symbols > 1)
		return NULL;
	return btf__type_by_id(types->btf, btf__type_by_id(types->btf, function->id)->type);
}

const struct btf_function *btf_function(struct image *image, const struct symbol *symbol)
{
	struct btf_types *types = types_of(image);
	const struct btf_type *raw = types ? find_prototype(types, image, symbol->name) : NULL;
	if (!raw || !btf_is_func_proto(raw) || (types->statics_may_differ && !symbol->is_global))
		return NULL;
	struct btf_function *function = ARENA_NEW(types->arena, struct btf_function);
	function->signature.result = convert(types, raw->type, 0);
	for (unsigned i = 0; i < btf_vlen(raw) && btf_params(raw)[i].type; i++) {
		const char *name = name_at(types, btf_params(raw)[i].name_off);
		PUSH(types->arena, &function->signature.parameters, convert(types, btf_params(raw)[i].type, 0));
		PUSH(types->arena, &function->names, name ? name : arena_printf(types->arena, "arg%u", i + 1));
	}
	return function;
}

const struct type *btf_type_named(struct image *image, const char *name)
{
	static const struct {
		const char *keyword;
		unsigned kind;
	} kinds[] = { { "struct ", BTF_KIND_STRUCT },
		      { "union ", BTF_KIND_UNION },
		      { "enum ", BTF_KIND_ENUM },
		      { "", BTF_KIND_TYPEDEF } };
	struct btf_types *types = types_of(image);
	for (size_t i = 0, count; types && i < COUNT_OF(kinds); i++) {
		uint32_t id = starts_with(name, kinds[i].keyword)
		                      ? find_id(types, name + strlen(kinds[i].keyword), kinds[i].kind, &count)
		                      : 0;
		if (id && count == 1)
			return convert(types, id, 0);
	}
	return NULL;
}

bool btf_enumerator(struct image *image, const char *name, struct object *object)
{
	struct btf_types *types = types_of(image);
	const struct expr *value = NULL;
	for (uint32_t id = types ? btf__type_cnt(types->btf) : 0; id-- > 1;) {
		const struct btf_type *raw = btf__type_by_id(types->btf, id);
		for (unsigned i = 0; btf_is_any_enum(raw) && i < btf_vlen(raw); i++) {
			if (!same_text(enumerator_name(types, raw, i), name))
				continue;
			if (value && value->number != enumerator_value(raw, i)) {
				note(image->set->notes, "%s has several enumerators called %s, so none is assumed",
				     image->name, name);
				return false;
			}
			value = expr_constant(types->arena, enumerator_value(raw, i));
			*object = (struct object){ convert(types, id, 0), location_value(types->arena, value), 0 };
		}
	}
	return value != NULL;
}
