#include "value/view/network.h"

#include <arpa/inet.h>
#include <sys/un.h>

#include "base/text.h"

/* Its words were read as numbers, so their bytes are still in network order. */
static const char *address_text(struct arena *arena, const struct value *words, size_t count)
{
	uint64_t bytes[2] = { words[0].low, words[count - 1].low };
	char *text = arena_alloc(arena, INET6_ADDRSTRLEN);
	return inet_ntop(count == 1 ? AF_INET : AF_INET6, bytes, text, INET6_ADDRSTRLEN);
}

static bool render_ip(const struct rendering *rendering, struct value *view)
{
	const char *note = first_missing(rendering->parts, rendering->count);
	if (note)
		return render_missing(view, note);
	return render_text(view, address_text(rendering->arena, rendering->parts, rendering->count));
}

static uint64_t size_of_address(const struct type *type)
{
	if (type->kind == TYPE_ARRAY && type->length)
		return type->length->kind == EXPR_CONSTANT ? type->length->number * type_size(type->target) : 0;
	return type->kind == TYPE_FLOAT ? 0 : type_size(type);
}

struct error *view_ip(struct arena *arena, struct object object, struct view *view)
{
	static const struct renderer renderer = { render_ip, .is_bare = true };
	struct object address = object.type->kind == TYPE_POINTER ? object_target(arena, object) : object;
	uint64_t size = address.bit_size ? 0 : size_of_address(address.type);
	if (size != sizeof(struct in_addr) && size != sizeof(struct in6_addr))
		return error_hint(error_new("an IP address has 4 or 16 bytes, and %s has not", address.type->name),
		                  "cast it, as in (u32)addr:ip, or take that many, as in bytes[:16]:ip");
	*view = (struct view){ .renderer = &renderer };
	for (uint64_t offset = 0; offset < size; offset += 8)
		PUSH(arena, &view->parts, view_number_at(arena, address.location, offset, (unsigned)MIN(size, 8)));
	return NULL;
}

/* Each is read by itself, so an address that ends at the end of its memory is whole all the same. */
enum socket_part { FAMILY, PORT, IPV4, IPV6_FIRST, IPV6_LAST, SCOPE, PATH_FIRST, PATH_REST };

static bool render_inet(struct arena *arena, const struct value *parts, struct value *view)
{
	const char *note = first_missing(&parts[PORT], 2);
	if (note)
		return render_missing(view, note);
	return render_text(view, arena_printf(arena, "%s:%u", address_text(arena, &parts[IPV4], 1),
	                                      ntohs((uint16_t)parts[PORT].low)));
}

/* The kernel ignores the scope of other addresses, so programs need not set it. */
static bool render_inet6(struct arena *arena, const struct value *parts, struct value *view)
{
	struct in6_addr address = { 0 };
	memcpy(&address, &parts[IPV6_FIRST].low, sizeof(uint64_t));
	bool has_scope = IN6_IS_ADDR_LINKLOCAL(&address) || IN6_IS_ADDR_MC_LINKLOCAL(&address);
	const char *note = parts[PORT].missing ? parts[PORT].note : first_missing(&parts[IPV6_FIRST], 2 + has_scope);
	if (note)
		return render_missing(view, note);
	const char *scope = has_scope && parts[SCOPE].low ? arena_printf(arena, "%%%" PRIu64, parts[SCOPE].low) : "";
	return render_text(view, arena_printf(arena, "[%s%s]:%u", address_text(arena, &parts[IPV6_FIRST], 2), scope,
	                                      ntohs((uint16_t)parts[PORT].low)));
}

static bool has_control(const char *text)
{
	while ((uint8_t)*text >= ' ' && *text != 0x7f)
		text++;
	return *text != 0;
}

/*
 * An abstract name starts with a NUL, which is written as @. An unnamed socket's address ends after its family, and
 * only a length that is not known here says so. What follows it is then anything, which seldom passes for text.
 */
static bool render_unix(struct arena *arena, const struct value *parts, struct value *view)
{
	const struct value *rest = &parts[PATH_REST];
	const char *note = first_missing(&parts[PATH_FIRST], 2);
	if (note)
		return render_missing(view, note);
	char first = parts[PATH_FIRST].low ? (char)parts[PATH_FIRST].low : '@';
	const char *name = arena_printf(arena, "%c%.*s", first, (int)rest->length, rest->text);
	if (same_text(name, "@") || has_control(name) || (!rest->note && !utf8_is_valid(name, strlen(name))))
		return render_missing(view, NOTE_UNREACHABLE ": this Unix socket has no name, or none that is text");
	view->note = rest->note;
	return render_text(view, name);
}

static bool render_socket_address(const struct rendering *rendering, struct value *view)
{
	const struct value *parts = rendering->parts;
	if (parts[FAMILY].missing)
		return render_missing(view, parts[FAMILY].note);
	switch (parts[FAMILY].low) {
	case AF_INET:
		return render_inet(rendering->arena, parts, view);
	case AF_INET6:
		return render_inet6(rendering->arena, parts, view);
	case AF_UNIX:
		return render_unix(rendering->arena, parts, view);
	default:
		return render_text(view, arena_printf(rendering->arena, "family %" PRIu64, parts[FAMILY].low));
	}
}

/* glibc passes a socket address as a transparent union of pointers. No address is itself as small as that. */
static const struct location *find_socket_address(struct arena *arena, struct object object)
{
	const struct type *type = object.type;
	bool is_word = type->kind == TYPE_POINTER || type->kind == TYPE_INTEGER || type->kind == TYPE_UNION;
	if (is_word && type_size(type) == 8)
		return location_follow(arena, object.location,
		                       type->points_to_user ? SPACE_USER : object.location->space);
	return type_is_record(type) || type->kind == TYPE_ARRAY ? object.location : NULL;
}

struct error *view_socket_address(struct arena *arena, struct object object, struct view *view)
{
#define NUMBER(type, member, skipped, size) \
	{ \
		offsetof(struct type, member) + (skipped), size \
	}
	static const struct renderer renderer = { render_socket_address, .is_bare = true };
	static const struct {
		unsigned offset, size;
	} numbers[PATH_REST] = {
		[FAMILY] = NUMBER(sockaddr, sa_family, 0, 2),
		[PORT] = NUMBER(sockaddr_in, sin_port, 0, 2),
		[IPV4] = NUMBER(sockaddr_in, sin_addr, 0, 4),
		[IPV6_FIRST] = NUMBER(sockaddr_in6, sin6_addr, 0, 8),
		[IPV6_LAST] = NUMBER(sockaddr_in6, sin6_addr, 8, 8),
		[SCOPE] = NUMBER(sockaddr_in6, sin6_scope_id, 0, 4),
		[PATH_FIRST] = NUMBER(sockaddr_un, sun_path, 0, 1),
	};
	const struct location *address = find_socket_address(arena, object);
	if (!address)
		return error_new("%s is neither a socket address nor a pointer to one", object.type->name);
	*view = (struct view){ .renderer = &renderer };
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		PUSH(arena, &view->parts, view_number_at(arena, address, numbers[i].offset, numbers[i].size));
	uint64_t rest = numbers[PATH_FIRST].offset + 1, rest_size = sizeof(struct sockaddr_un) - rest;
	PUSH(arena, &view->parts,
	     { type_array(arena, type_character(arena), true, rest_size),
	       location_part(arena, address, rest * 8, rest_size * 8), 0 });
	return NULL;
}
