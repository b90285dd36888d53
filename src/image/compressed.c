#include "image/compressed.h"

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

enum { STEP = 1 << 18, MAX_UNPACKED = 1 << 30 };

static bool unpack_xz(const void *bytes, size_t size, struct buf *out)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret state = lzma_stream_decoder(&stream, MAX_UNPACKED, 0);
	stream.next_in = bytes;
	stream.avail_in = size;
	while (state == LZMA_OK && out->length < MAX_UNPACKED) {
		stream.next_out = (uint8_t *)buf_reserve(out, STEP);
		stream.avail_out = STEP;
		state = lzma_code(&stream, LZMA_FINISH);
		out->length += STEP - stream.avail_out;
	}
	lzma_end(&stream);
	return state == LZMA_STREAM_END;
}

static bool unpack_zstd(const void *bytes, size_t size, struct buf *out)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_inBuffer input = { bytes, size, 0 };
	size_t wanted = 1;
	for (bool moving = true; moving && wanted && !ZSTD_isError(wanted) && out->length < MAX_UNPACKED;) {
		ZSTD_outBuffer output = { buf_reserve(out, STEP), STEP, 0 };
		wanted = ZSTD_decompressStream(stream, &output, &input);
		out->length += output.pos;
		moving = output.pos || input.pos < size;
	}
	ZSTD_freeDStream(stream);
	return wanted == 0;
}

static bool unpack_gzip(const void *bytes, size_t size, struct buf *out)
{
	z_stream stream = { .next_in = (Bytef *)bytes, .avail_in = (uInt)size };
	int state = inflateInit2(&stream, MAX_WBITS + 16);
	while (state == Z_OK && out->length < MAX_UNPACKED) {
		stream.next_out = (Bytef *)buf_reserve(out, STEP);
		stream.avail_out = STEP;
		state = inflate(&stream, Z_NO_FLUSH);
		out->length += STEP - stream.avail_out;
	}
	inflateEnd(&stream);
	return state == Z_STREAM_END;
}

bool decompress(const void *bytes, size_t size, struct buf *out)
{
	uint64_t magic = size >= 4 ? read_number(bytes, 4) : 0;
	if (magic == 0x587a37fd)
		return unpack_xz(bytes, size, out);
	if (magic == ZSTD_MAGICNUMBER)
		return unpack_zstd(bytes, size, out);
	if ((magic & 0xffff) == 0x8b1f)
		return unpack_gzip(bytes, size, out);
	buf_add(out, bytes, size);
	return true;
}
