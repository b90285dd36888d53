#include "image/compressed.h"

#include <libdeflate.h>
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

static bool unpack_section(const GElf_Chdr *header, const void *packed, size_t packed_size, void *bytes)
{
	enum { COMPRESSED_BY_ZSTD = 2 }; /* older headers lack ELFCOMPRESS_ZSTD */
	if (header->ch_type == COMPRESSED_BY_ZSTD)
		return ZSTD_decompress(bytes, header->ch_size, packed, packed_size) == header->ch_size;
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool is_whole = inflater && header->ch_type == ELFCOMPRESS_ZLIB &&
	                libdeflate_zlib_decompress(inflater, packed, packed_size, bytes, header->ch_size, NULL) ==
	                        LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return is_whole;
}

static void decompress_section(struct image *image, Elf_Scn *section, GElf_Shdr *section_header)
{
	GElf_Chdr header;
	Elf_Data *raw = elf_rawdata(section, NULL), *data = elf_getdata(section, NULL);
	if (!raw || !data || raw->d_size < sizeof(header) || !gelf_getchdr(section, &header))
		return;
	void *bytes = malloc(header.ch_size); /* which may fail, as a damaged header asks for any size */
	if (!bytes ||
	    !unpack_section(&header, (char *)raw->d_buf + sizeof(header), raw->d_size - sizeof(header), bytes)) {
		free(bytes);
		return;
	}
	image_on_free(image, free, bytes);
	/* Releases of libdw differ in which of the two they read. */
	*raw = *data = (Elf_Data){ bytes, ELF_T_BYTE, EV_CURRENT, header.ch_size, .d_align = 1 };
	section_header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	section_header->sh_size = header.ch_size;
	gelf_update_shdr(section, section_header);
}

void decompress_debug_sections(struct image *image, Elf *elf)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; gelf_getclass(elf) == ELFCLASS64 && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
		    (header.sh_flags & SHF_COMPRESSED))
			decompress_section(image, section, &header);
}
