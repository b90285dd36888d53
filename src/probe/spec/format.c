#include "probe/spec/format.h"

#include "probe/spec/number.h"

enum { LONGEST_ARRAY = 64 };

static const struct {
	const char *name;
	enum format_kind kind;
	unsigned bits;
} formats[] = {
	{ "u", FORMAT_UNSIGNED, 0 },    { "u8", FORMAT_UNSIGNED, 8 },
	{ "u16", FORMAT_UNSIGNED, 16 }, { "u32", FORMAT_UNSIGNED, 32 },
	{ "u64", FORMAT_UNSIGNED, 64 }, { "s", FORMAT_SIGNED, 0 },
	{ "s8", FORMAT_SIGNED, 8 },     { "s16", FORMAT_SIGNED, 16 },
	{ "s32", FORMAT_SIGNED, 32 },   { "s64", FORMAT_SIGNED, 64 },
	{ "x", FORMAT_HEX, 0 },         { "x8", FORMAT_HEX, 8 },
	{ "x16", FORMAT_HEX, 16 },      { "x32", FORMAT_HEX, 32 },
	{ "x64", FORMAT_HEX, 64 },      { "f32", FORMAT_FLOAT, 32 },
	{ "f64", FORMAT_FLOAT, 64 },    { "char", FORMAT_CHAR, 8 },
	{ "string", FORMAT_STRING, 0 }, { "ustring", FORMAT_STRING, 0 },
	{ "raw", FORMAT_RAW, 0 },       { "errno", FORMAT_ERRNO, 0 },
	{ "signal", FORMAT_SIGNAL, 0 }, { "symbol", FORMAT_SYMBOL, 0 },
	{ "be", FORMAT_BIG_ENDIAN, 0 }, { "hex", FORMAT_HEX_BYTES, 0 },
	{ "ip", FORMAT_IP, 0 },         { "sockaddr", FORMAT_SOCKET_ADDRESS, 0 },
	{ "path", FORMAT_PATH, 0 },
};

static struct error *parse_number_after(struct parser *parser, char sign, uint64_t *number)
{
	static const char wanted[] = "a bitfield as bWIDTH@SHIFT/BITS";
	if (*parser->at != sign)
		return scan_expected(parser, parser->at, wanted);
	parser->at++;
	return scan_unsigned(parser, 0, wanted, number);
}

static struct error *parse_bitfield(struct parser *parser, struct format *format)
{
	const char *start = parser->at;
	uint64_t width = 0, shift = 0, bits = 0;
	TRY(parse_number_after(parser, 'b', &width));
	TRY(parse_number_after(parser, '@', &shift));
	TRY(parse_number_after(parser, '/', &bits));
	if (bits != 8 && bits != 16 && bits != 32 && bits != 64)
		return scan_error(parser, start, parser->at, "a bitfield's container has 8, 16, 32 or 64 bits");
	if (width == 0 || width > bits || shift > bits - width)
		return scan_error(parser, start, parser->at, "this bitfield is empty or does not fit in its container");
	*format = (struct format){ FORMAT_BITFIELD, (unsigned)bits, (unsigned)width, (unsigned)shift, 0 };
	return NULL;
}

static struct error *parse_named_format(struct parser *parser, struct argument *argument)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		if (word_is(parser->at, formats[i].name)) {
			argument->format = (struct format){ .kind = formats[i].kind, .bits = formats[i].bits };
			argument->user |= word_is(parser->at, "ustring");
			parser->at = skip_word(parser->at);
			return NULL;
		}
	}
	return error_hint(
		scan_expected(parser, parser->at, "a type"),
		"the types are u, s and x, alone or with 8, 16, 32 or 64; f32, f64, char, string, ustring "
		"and bWIDTH@SHIFT/BITS; the views are errno, signal, symbol, be, hex, ip, sockaddr, path and raw");
}

static struct error *parse_count(struct parser *parser, struct format *format)
{
	const char *start = parser->at++;
	uint64_t count;
	TRY(scan_unsigned(parser, 0, "the array's length", &count));
	if (*parser->at != ']')
		return scan_expected(parser, parser->at, "']'");
	parser->at++;
	if (format->kind == FORMAT_RAW || format_asks_for_view(format->kind))
		return scan_error(parser, start, parser->at,
		                  "a view takes no length; slice the value, as in buf[:16]:hex");
	if (count == 0 || count > LONGEST_ARRAY)
		return scan_error(parser, start, parser->at, "an array has from 1 to %d elements", LONGEST_ARRAY);
	format->count = (unsigned)count;
	return NULL;
}

struct error *parse_format(struct parser *parser, struct argument *argument)
{
	bool bitfield = parser->at[0] == 'b' && is_digit(parser->at[1]);
	TRY(bitfield ? parse_bitfield(parser, &argument->format) : parse_named_format(parser, argument));
	return *parser->at == '[' ? parse_count(parser, &argument->format) : NULL;
}

void format_print(const struct format *format, struct buf *out)
{
	if (format->kind == FORMAT_BITFIELD)
		buf_printf(out, ":b%u@%u/%u", format->width, format->shift, format->bits);
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		if (formats[i].kind == format->kind && formats[i].bits == format->bits) {
			buf_printf(out, ":%s", formats[i].name);
			break;
		}
	}
	if (format->count)
		buf_printf(out, "[%u]", format->count);
}
