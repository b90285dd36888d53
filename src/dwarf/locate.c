#include "dwarf/locate.h"

#include "dwarf/call_value.h"
#include "dwarf/die.h"
#include "dwarf/expression.h"
#include "dwarf/frame.h"

struct position {
	struct image *image;
	struct routine *routine;
	uint64_t address;
	unsigned view;
};

/* gcc's views of a list's entries, as pairs of ULEB128 numbers. libdw does not read them. */
struct views {
	const uint8_t *at, *end;
};

static struct views views_of(Dwarf_Die *die)
{
	static const char *const sections[2][2] = { { ".debug_loc", ".debug_loc.dwo" },
		                                    { ".debug_loclists", ".debug_loclists.dwo" } };
	Dwarf_Attribute attribute;
	Dwarf_Half version;
	if (!dwarf_attr(die, DW_AT_GNU_locviews, &attribute) ||
	    dwarf_cu_info(attribute.cu, &version, NULL, NULL, NULL, NULL, NULL, NULL) != 0)
		return (struct views){ 0 };
	/* dwarf_formudata refuses a section offset under an attribute that it does not know. */
	uint64_t offset = read_number(attribute.valp, 4);
	for (size_t i = 0; i < 2; i++) {
		Elf_Data *data =
			elf_section_data(dwarf_getelf(dwarf_cu_getdwarf(attribute.cu)), sections[version >= 5][i]);
		if (data && offset < data->d_size)
			return (struct views){ (uint8_t *)data->d_buf + offset, (uint8_t *)data->d_buf + data->d_size };
	}
	return (struct views){ 0 };
}

static unsigned next_view(struct views *views)
{
	unsigned view = 0;
	for (unsigned shift = 0; views->at != views->end && shift < 28; shift += 7) {
		view |= (*views->at & 0x7fU) << shift;
		if (!(*views->at++ & 0x80))
			break;
	}
	return view;
}

static bool is_reached(const struct position *position, uint64_t address, unsigned view)
{
	return position->address > address || (position->address == address && position->view >= view);
}

static bool select_entry(const struct position *position, Dwarf_Die *die, Dwarf_Attribute *attribute, Dwarf_Op **ops,
                         size_t *count, uint64_t *from)
{
	struct views views = views_of(die);
	Dwarf_Addr base, end;
	ptrdiff_t at = 0;
	while ((at = dwarf_getlocations(attribute, at, &base, from, &end, ops, count)) > 0) {
		unsigned start_view = next_view(&views), end_view = next_view(&views);
		if (is_reached(position, *from, start_view) && !is_reached(position, end, end_view))
			return true;
		/* What holds before a function's first statement holds at its entry, though gcc may say so a view late.
		 */
		if (position->routine && position->address == position->routine->entry && position->view == 0 &&
		    *from == position->address && start_view == 1)
			return true;
	}
	/* libdw gives up on a list at an operation that it does not know. It can skip it, but then views are lost. */
	size_t lengths[2];
	Dwarf_Op *here[2];
	if (at == 0 || dwarf_getlocation_addr(attribute, position->address, here, lengths, 1) != 1)
		return false;
	*from = position->address;
	*ops = here[0];
	*count = lengths[0];
	return position->view == VIEW_LAST ||
	       (dwarf_getlocation_addr(attribute, position->address - 1, &here[1], &lengths[1], 1) == 1 &&
	        here[0] == here[1]);
}

static const struct location *constant_location(struct arena *arena, Dwarf_Attribute *attribute)
{
	Dwarf_Block block;
	uint64_t words[2];
	const char *text = dwarf_formstring(attribute);
	if (text)
		return location_bytes(arena, text, strlen(text) + 1);
	if (dwarf_formblock(attribute, &block) == 0)
		return location_bytes(arena, block.data, block.length);
	if (!attribute_constant(attribute, &words[0]))
		return location_missing(arena, NOTE_OPTIMIZED_OUT);
	unsigned form = dwarf_whatform(attribute);
	bool is_negative = (form == DW_FORM_sdata || form == DW_FORM_implicit_const) && (int64_t)words[0] < 0;
	words[1] = is_negative ? UINT64_MAX : 0;
	return location_bytes(arena, words, sizeof(words));
}

/* gcc's implicit pointers may name the abstract variable, when the copy in this routine is meant. */
static bool find_concrete(Dwarf_Die *parent, const struct position *position, void *origin, Dwarf_Die *found,
                          unsigned depth)
{
	FOR_EACH_CHILD(child, parent) {
		int tag = dwarf_tag(&child);
		if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) && die_origin(&child).addr == origin) {
			*found = child;
			return true;
		}
		if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) && depth < DIE_MAX_DEPTH &&
		    dwarf_haspc(&child, position->address) > 0 &&
		    find_concrete(&child, position, origin, found, depth + 1))
			return true;
	}
	return false;
}

static struct stated_location locate_die(const struct expression_context *context, Dwarf_Die *die);

static const struct location *locate_referred(const struct expression_context *context, Dwarf_Die *die)
{
	const struct position *position = context->data;
	Dwarf_Die concrete = *die;
	if (!dwarf_hasattr(die, DW_AT_location) && !dwarf_hasattr(die, DW_AT_const_value) && position->routine)
		find_concrete(&position->routine->self.die, position, die->addr, &concrete, 0);
	return locate_die(context, &concrete).location;
}

static const struct expr *passed_value(const struct expression_context *context, Dwarf_Die *parameter)
{
	const struct position *position = context->data;
	return expr_entry(context->arena, call_value_of(context->arena, position->routine, parameter));
}

static struct stated_location locate_die(const struct expression_context *context, Dwarf_Die *die)
{
	struct stated_location stated = { .location = location_missing(context->arena, NOTE_OPTIMIZED_OUT) };
	Dwarf_Attribute attribute;
	Dwarf_Block block;
	Dwarf_Op *ops;
	size_t count = 0;
	if (!dwarf_attr(die, DW_AT_location, &attribute) && dwarf_attr_integrate(die, DW_AT_const_value, &attribute))
		return (struct stated_location){ .location = constant_location(context->arena, &attribute),
			                         .exists = true };
	if (!dwarf_attr_integrate(die, DW_AT_location, &attribute))
		return stated;
	stated.is_listed = dwarf_formblock(&attribute, &block) != 0;
	stated.exists = stated.is_listed || block.length;
	if (stated.is_listed ? select_entry(context->data, die, &attribute, &ops, &count, &stated.from)
	                     : dwarf_getlocation(&attribute, &ops, &count) == 0)
		stated.location = count ? expression_locate(context, &attribute, ops, count) : stated.location;
	return stated;
}

struct stated_location locate_stated(struct arena *arena, struct image *image, struct routine *routine, Dwarf_Die *die,
                                     uint64_t address, unsigned view)
{
	struct position position = { image, routine, address, view };
	struct expression_context context = {
		.arena = arena,
		.arch = image->arch,
		.frame_base = routine ? frame_base_at(arena, routine, address) : NULL,
		.locate = locate_referred,
		.passed_value = routine ? passed_value : NULL,
		.data = &position,
	};
	return locate_die(&context, die);
}
