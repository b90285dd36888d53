/* Image codecs, a formatter and a packer: loops over bytes, where the engine of duktape.c has calls and pointers. */
#include "fixed_heap.h"

#define STBI_MALLOC(size) heap_resize(NULL, size)
#define STBI_REALLOC(old, size) heap_resize(old, size)
#define STBI_FREE(block) (void)(block)
#define STBI_NO_SIMD
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_SPRINTF_IMPLEMENTATION
#define STB_RECT_PACK_IMPLEMENTATION
#define STB_DXT_IMPLEMENTATION
#include <stb/stb_dxt.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <stb/stb_rect_pack.h>
#include <stb/stb_sprintf.h>

enum { WIDTH = 9, HEIGHT = 6, CHANNELS = 4, RECTANGLES = 7 };

static unsigned char file[1 << 14];
static int file_size;

static void append(void *context __attribute__((unused)), void *bytes, int size)
{
	memcpy(file + file_size, bytes, size);
	file_size += size;
}

static int load(int channels)
{
	int width, height, had;
	unsigned char *pixels = stbi_load_from_memory(file, file_size, &width, &height, &had, channels);
	file_size = 0;
	return pixels && width == WIDTH;
}

int main(int argc, char **argv __attribute__((unused)))
{
	static unsigned char pixels[WIDTH * HEIGHT * CHANNELS], block[16];
	for (int i = 0; i < WIDTH * HEIGHT * CHANNELS; i++)
		pixels[i] = (unsigned char)(i * i / 37 + argc);
	int width = WIDTH * argc, height = HEIGHT * argc;
	int works = stbi_write_png_to_func(append, NULL, width, height, CHANNELS, pixels, 0) && load(3);
	works &= stbi_write_jpg_to_func(append, NULL, width, height, CHANNELS, pixels, 80) && load(4);
	works &= stbi_write_bmp_to_func(append, NULL, width, height, 3, pixels) && load(1);
	works &= stbi_write_tga_to_func(append, NULL, width, height, CHANNELS, pixels) && load(2);
	stb_compress_dxt_block(block, pixels, argc, STB_DXT_HIGHQUAL);

	char text[200];
	stbsp_snprintf(text, sizeof(text), "%'d %8.3f %e %g %#x %-6s|%c %a", argc * 1234567, 2.5, 1e-7, 0.25, 77, "ab",
	               'z', 1.5);
	stbrp_context packer;
	static stbrp_node nodes[32];
	static stbrp_rect rectangles[RECTANGLES];
	for (int i = 0; i < RECTANGLES; i++)
		rectangles[i] = (stbrp_rect){ .w = 3 + i * 5 % 11, .h = 2 + i * 3 % 7 };
	stbrp_init_target(&packer, 32, 32, nodes, 32);
	return !(works && stbrp_pack_rects(&packer, rectangles, RECTANGLES));
}
