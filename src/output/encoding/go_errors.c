/*
 * No code of the program's can be run, so each type's message is a pattern here. In one,
 *
 *     {Path}    is that member's text: a string, or the message of an error or an address
 *     {"Num}    is the same in quotes
 *     {}        is the value's own
 *     [ ... ]   is left out if the member in it is empty or nil
 */
#include "output/encoding/go_errors.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>

#include "output/encoding/format.h"

struct shaped {
	const struct shape *shape;
	const struct value *value;
};

struct writer {
	struct buf *out;
	bool is_cut;
};

static bool write_interface(struct writer *writer, struct shaped interface);

static struct shaped past_links(struct shaped part)
{
	while (part.value && part.shape->kind == SHAPE_LINK && part.value->count)
		part = (struct shaped){ part.value->children->shape, part.value->children };
	return part;
}

/* Without a value if it has no such member. */
static struct shaped member_of(struct shaped record, const char *name, size_t length)
{
	for (size_t i = 0; record.shape->kind == SHAPE_STRUCT && i < child_count(record.shape, record.value); i++) {
		const struct shape *member = record.shape->children[i];
		if (member->name && strlen(member->name) == length && strncmp(member->name, name, length) == 0)
			return past_links((struct shaped){ member, &record.value->children[i] });
	}
	return (struct shaped){ record.shape, NULL };
}

static bool is_there(struct shaped part, enum shape_kind kind)
{
	return part.value && !part.value->missing && !part.value->is_null && part.shape->kind == kind;
}

static bool write_part(struct writer *writer, struct shaped part)
{
	if (writer->is_cut)
		return true;
	if (!is_there(part, SHAPE_STRING))
		return is_there(part, SHAPE_STRUCT) && write_interface(writer, part);
	buf_add(writer->out, part.value->text, part.value->length);
	writer->is_cut = part.value->note != NULL;
	return true;
}

/* Go would escape any other character. */
static bool write_quoted(struct writer *writer, struct shaped part)
{
	if (!is_there(part, SHAPE_STRING))
		return false;
	for (size_t i = 0; i < part.value->length; i++)
		if (!isprint((uint8_t)part.value->text[i]) || strchr("\"\\", part.value->text[i]))
			return false;
	buf_text(writer->out, writer->is_cut ? "" : "\"");
	write_part(writer, part);
	buf_text(writer->out, writer->is_cut ? "" : "\"");
	return true;
}

static struct shaped named_in_braces(struct shaped value, const char *brace)
{
	const char *name = brace + 1 + (brace[1] == '"');
	return *name == '}' ? value : member_of(value, name, strcspn(name, "}"));
}

static bool is_empty(struct shaped part)
{
	return part.value && (part.value->is_null || (is_there(part, SHAPE_STRING) && !part.value->length));
}

static bool write_pattern(struct writer *writer, const char *pattern, struct shaped value)
{
	for (const char *at = pattern; *at && !writer->is_cut; at++) {
		if (*at == '[' && is_empty(named_in_braces(value, strchr(at, '{')))) {
			at = strchr(at, ']');
		} else if (*at == '{') {
			if (!(at[1] == '"' ? write_quoted : write_part)(writer, named_in_braces(value, at)))
				return false;
			at = strchr(at, '}');
		} else if (*at != '[' && *at != ']') {
			buf_char(writer->out, *at);
		}
	}
	return true;
}

/* Go's table is the C library's, in which a word that is no abbreviation has lost its capital. Go's releases
 * differ on ESTALE. */
static bool write_errno(struct writer *writer, struct shaped number)
{
	enum { LAST_IN_GO = 132 };
	bool is_listed =
		is_there(number, SHAPE_UNSIGNED) && number.value->low - 1 < LAST_IN_GO && number.value->low != ESTALE;
	const char *text = is_listed ? strerrordesc_np((int)number.value->low) : NULL;
	if (text)
		buf_printf(writer->out, "%c%s", islower((uint8_t)text[1]) ? tolower((uint8_t)text[0]) : text[0],
		           text + 1);
	return text != NULL;
}

#define MEMBER(record, name) member_of(record, name, strlen(name))

static bool write_operation_error(struct writer *writer, struct shaped error)
{
	const char *pattern = is_empty(MEMBER(error, "Source")) ? "{Op}[ {Net}][ {Addr}]: {Err}"
	                                                        : "{Op}[ {Net}] {Source}[->{Addr}]: {Err}";
	return write_pattern(writer, pattern, error);
}

static bool write_ip(struct writer *writer, struct shaped ip)
{
	struct in6_addr address = { 0 };
	char text[INET6_ADDRSTRLEN];
	size_t size = is_there(ip, SHAPE_ARRAY) ? ip.value->count : 1;
	if (size != 0 && size != 4 && size != sizeof(address))
		return false;
	for (size_t i = 0; i < size; i++) {
		if (ip.value->children[i].missing)
			return false;
		address.s6_addr[sizeof(address) - size + i] = (uint8_t)ip.value->children[i].low;
	}
	if (size == sizeof(address) && IN6_IS_ADDR_V4COMPAT(&address))
		return false; /* inet_ntop writes these with dots, and Go does not */
	if (size == 4 || IN6_IS_ADDR_V4MAPPED(&address))
		buf_text(writer->out, inet_ntop(AF_INET, &address.s6_addr[12], text, sizeof(text)));
	else if (size)
		buf_printf(writer->out, "[%s]", inet_ntop(AF_INET6, &address, text, sizeof(text)));
	return true;
}

static bool write_address(struct writer *writer, struct shaped address)
{
	struct shaped port = MEMBER(address, "Port");
	if (!is_empty(MEMBER(address, "Zone")) || !is_there(port, SHAPE_SIGNED) ||
	    !write_ip(writer, MEMBER(address, "IP")))
		return false;
	buf_printf(writer->out, ":%" PRId64, (int64_t)port.value->low);
	return true;
}

static bool write_joined(struct writer *writer, struct shaped error)
{
	struct shaped list = MEMBER(error, "errs");
	if (!is_there(list, SHAPE_ARRAY))
		return false;
	for (size_t i = 0; i < list.value->count && !writer->is_cut; i++) {
		buf_text(writer->out, i ? "\n" : "");
		if (!write_part(writer,
		                past_links((struct shaped){ list.shape->children[0], &list.value->children[i] })))
			return false;
	}
	writer->is_cut |= list.value->note != NULL;
	return true;
}

/* By the name in the debug info, which has the package's whole path. */
static const struct known_type {
	const char *name, *pattern;
	bool (*write)(struct writer *writer, struct shaped value);
	bool is_address; /* and no error: only another's message may have it */
} known_types[] = {
	{ "*errors.errorString", .pattern = "{s}" },
	{ "*errors.joinError", .write = write_joined },
	{ "*fmt.wrapError", .pattern = "{msg}" },
	{ "*fmt.wrapErrors", .pattern = "{msg}" },
	{ "syscall.Errno", .write = write_errno },
	{ "*io/fs.PathError", .pattern = "{Op} {Path}: {Err}" },
	{ "*os.LinkError", .pattern = "{Op} {Old} {New}: {Err}" },
	{ "*os.SyscallError", .pattern = "{Syscall}: {Err}" },
	{ "*os/exec.Error", .pattern = "exec: {\"Name}: {Err}" },
	{ "*strconv.NumError", .pattern = "strconv.{Func}: parsing {\"Num}: {Err}" },
	{ "context.deadlineExceededError", .pattern = "context deadline exceeded" },
	{ "*internal/poll.DeadlineExceededError", .pattern = "i/o timeout" },
	{ "internal/poll.errNetClosing", .pattern = "use of closed network connection" },
	{ "*net.timeoutError", .pattern = "i/o timeout" },
	{ "net.canceledError", .pattern = "operation was canceled" },
	{ "*net.OpError", .write = write_operation_error },
	{ "*net.AddrError", .pattern = "[address {Addr}: ]{Err}" },
	{ "*net.DNSError", .pattern = "lookup {Name}[ on {Server}]: {Err}" },
	{ "*net.ParseError", .pattern = "invalid {Type}: {Text}" },
	{ "net.UnknownNetworkError", .pattern = "unknown network {}" },
	{ "*net.TCPAddr", .write = write_address, .is_address = true },
	{ "*net.UDPAddr", .write = write_address, .is_address = true },
	{ "*net.UnixAddr", .pattern = "{Name}", .is_address = true },
	{ "*net/url.Error", .pattern = "{Op} {\"URL}: {Err}" },
	{ "net/url.EscapeError", .pattern = "invalid URL escape {\"}" },
	{ "net/url.InvalidHostError", .pattern = "invalid character {\"} in host name" },
	{ "net/textproto.ProtocolError", .pattern = "{}" },
	{ "*net/http.ProtocolError", .pattern = "{ErrorString}" },
	{ "*net/http.MaxBytesError", .pattern = "http: request body too large" },
	{ "*net/http.unsupportedTEError", .pattern = "{err}" },
	{ "*encoding/json.SyntaxError", .pattern = "{msg}" },
	{ "runtime.errorString", .pattern = "runtime error: {}" },
	{ "runtime.plainError", .pattern = "{}" },
};

static const struct known_type *known_type_of(struct shaped interface)
{
	for (size_t i = 0; i < COUNT_OF(known_types); i++)
		if (same_text(known_types[i].name, interface.shape->type))
			return value_is_interface(interface.shape, interface.value) ? &known_types[i] : NULL;
	return NULL;
}

static bool write_interface(struct writer *writer, struct shaped interface)
{
	const struct known_type *type = known_type_of(interface);
	struct shaped value = MEMBER(interface, "value");
	if (!type || !value.value || value.value->missing || value.value->is_null)
		return false;
	return type->write ? type->write(writer, value) : write_pattern(writer, type->pattern, value);
}

bool go_error_message(struct buf *out, const struct shape *shape, const struct value *interface, bool *is_cut)
{
	struct writer writer = { out, false };
	struct shaped error = { shape, interface };
	bool is_written = known_type_of(error) && !known_type_of(error)->is_address && write_interface(&writer, error);
	*is_cut = writer.is_cut;
	return is_written;
}
