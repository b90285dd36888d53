#include "value/view/names.h"

#include <signal.h>

#include "base/text.h"

/* The kernel keeps these from programs, so the C library has no names for them. */
static const char *kernel_error_name(uint64_t number)
{
	enum { FIRST = 512 };
	static const char *const names[] = {
		"ERESTARTSYS",
		"ERESTARTNOINTR",
		"ERESTARTNOHAND",
		"ENOIOCTLCMD",
		"ERESTART_RESTARTBLOCK",
		"EPROBE_DEFER",
		"EOPENSTALE",
		"ENOPARAM",
		NULL,
		"EBADHANDLE",
		"ENOTSYNC",
		"EBADCOOKIE",
		"ENOTSUPP",
		"ETOOSMALL",
		"ESERVERFAULT",
		"EBADTYPE",
		"EJUKEBOX",
		"EIOCBQUEUED",
		"ERECALLCONFLICT",
		"ENOGRACE",
	};
	return number - FIRST < COUNT_OF(names) ? names[number - FIRST] : NULL;
}

static bool render_errno(const struct rendering *rendering, struct value *view)
{
	enum { LARGEST = 4095 };
	const struct value *number = &rendering->parts[0];
	if (number->missing)
		return render_missing(view, number->note);
	/* An unsigned int or long holds a negative error all the same. */
	bool may_be_negative = number->shape->is_signed || number->shape->size >= sizeof(int);
	int64_t error = may_be_negative ? sign_extend(number->low, number->shape->size * 8) : (int64_t)number->low;
	if (error == 0 || error < -LARGEST || error > (number->shape->kind == SHAPE_POINTER ? 0 : LARGEST))
		return false;
	const char *name = strerrorname_np(abs((int)error));
	name = name ? name : kernel_error_name((uint64_t)abs((int)error));
	return name && render_text(view, error < 0 ? arena_printf(rendering->arena, "-%s", name) : name);
}

static bool render_signal(const struct rendering *rendering, struct value *view)
{
	const struct value *number = &rendering->parts[0];
	if (number->missing)
		return render_missing(view, number->note);
	/* Real-time signals have none, since each C library starts them at a number of its own. */
	const char *name = number->low > 0 && number->low < NSIG ? sigabbrev_np((int)number->low) : NULL;
	return name && render_text(view, arena_printf(rendering->arena, "SIG%s", name));
}

static bool render_symbol(const struct rendering *rendering, struct value *view)
{
	const struct value *address = &rendering->parts[0];
	const struct address_namer *namer = rendering->namer;
	if (address->missing)
		return render_missing(view, address->note);
	const char *name =
		address->low && namer->name ? namer->name(namer->context, namer->process, address->low) : NULL;
	return name && render_text(view, name);
}

static bool render_flags(const struct rendering *rendering, struct value *view)
{
	const struct value *number = &rendering->parts[0];
	const struct type_body *body = rendering->data;
	if (number->missing)
		return render_missing(view, number->note);
	if (number->text)
		return render_text(view, number->text);
	uint64_t rest = low_bits(number->low, number->shape->size * 8);
	string_list names = { 0 };
	FOR_EACH(flag, &body->enumerators) {
		/* Of equal ones, the first that was declared is the last here. */
		bool has_alias =
			flag + 1 < body->enumerators.items + body->enumerators.count && flag[1].value == flag->value;
		if (has_alias || !(rest & flag->value))
			continue;
		PUSH(rendering->arena, &names, flag->name);
		rest &= ~flag->value;
	}
	return render_flag_names(rendering->arena, view, &names, rest);
}

static bool is_whole_number(const struct type *type)
{
	return (type->kind == TYPE_INTEGER || type->kind == TYPE_ENUM) && type->size <= 8;
}

struct error *view_errno(struct arena *arena, struct object object, struct view *view)
{
	static const struct renderer renderer = { render_errno, .is_optional = true, .is_bare = true };
	if (!is_whole_number(object.type) && object.type->kind != TYPE_POINTER)
		return error_new("%s is neither an integer nor a pointer, so it holds no errno", object.type->name);
	*view = view_of_one(arena, object, &renderer);
	return NULL;
}

struct error *view_signal(struct arena *arena, struct object object, struct view *view)
{
	static const struct renderer renderer = { render_signal, .is_optional = true, .is_bare = true };
	if (!is_whole_number(object.type))
		return error_new("%s is not an integer, so it holds no signal", object.type->name);
	*view = view_of_one(arena, object, &renderer);
	return NULL;
}

struct error *view_symbol(struct arena *arena, struct object object, struct view *view)
{
	static const struct renderer renderer = { render_symbol, .is_optional = true, .is_bare = true,
		                                  .names_addresses = true };
	if (object.type->kind != TYPE_POINTER && (object.type->kind != TYPE_INTEGER || object.type->size != 8))
		return error_hint(error_new("%s is not an address", object.type->name), "for its own, write &x:symbol");
	*view = view_of_one(arena, object, &renderer);
	return NULL;
}

/* 0, 1 and 2 are how any enum of three starts, so they alone are no sign of flags. */
static bool has_only_flags(const struct type *type)
{
	uint64_t all = 0;
	bool has_zero = false;
	FOR_EACH(enumerator, &type_body(type)->enumerators) {
		uint64_t bits = low_bits(enumerator->value, (unsigned)type->size * 8);
		if (bits & (bits - 1))
			return false;
		all |= bits;
		has_zero |= bits == 0;
	}
	return __builtin_popcountll(all) >= 2 && !(has_zero && all == 3);
}

bool view_flags(struct arena *arena, struct object object, struct view *view)
{
	static const struct renderer renderer = { render_flags, .is_optional = true, .is_bare = true };
	if (object.type->kind != TYPE_ENUM || object.type->size > 8 || !has_only_flags(object.type))
		return false;
	*view = view_of_one(arena, object, &renderer);
	view->data = type_body(object.type);
	return true;
}

static bool render_code_point(const struct rendering *rendering, struct value *view)
{
	const struct value *number = &rendering->parts[0];
	if (number->missing)
		return render_missing(view, number->note);
	if (number->low > 0x10ffff || (number->low >= 0xd800 && number->low <= 0xdfff))
		return false;
	AUTO_BUF struct buf text = { 0 };
	utf8_encode(&text, (uint32_t)number->low);
	view->text = arena_copy(rendering->arena, text.data, text.length);
	view->length = text.length;
	return true;
}

bool view_code_point(struct arena *arena, struct object object, struct view *view)
{
	static const struct renderer renderer = { render_code_point, .is_optional = true };
	*view = view_of_one(arena, object, &renderer);
	return true;
}
