/* A JavaScript engine, given a little of everything. */
#include <duktape.h>

#include "fixed_heap.h"

static const char script[] =
	"function Point(x, y) { this.x = x; this.y = y; }"
	"Point.prototype.norm = function () { return Math.sqrt(this.x * this.x + this.y * this.y); };"
	"var all = [], text = '';"
	"for (var i = 0; i < 4; i++) all.push(new Point(7 - i, i * 1.5));"
	"all = all.filter(function (point) { return point.norm() > 6; });"
	"text = JSON.stringify(JSON.parse(JSON.stringify(all)), null, 1).replace(/(\\d+)\\.\\d/g, '<$1>');"
	"try { null.x; } catch (error) { text += error.name; } finally { text += (255).toString(16); }"
	"switch (text.length % 3) { case 0: text = text.toUpperCase(); break; default: text = encodeURI(text); }"
	"var bytes = new Uint8Array([3, 1, 2]), keys = Object.keys({ a: 1, b: [2] });"
	"text.split('x').slice(1).concat(keys).join(bytes[1] << 2) + parseFloat('1.25e2') + Duktape.enc('base64', "
	"text);";

static void *allocate(void *context __attribute__((unused)), duk_size_t size)
{
	return heap_resize(NULL, size);
}

static void *resize(void *context __attribute__((unused)), void *old, duk_size_t size)
{
	return size ? heap_resize(old, size) : NULL;
}

static void release(void *context __attribute__((unused)), void *block)
{
}

int main(void)
{
	duk_context *context = duk_create_heap(allocate, resize, release, NULL, NULL);
	int status = duk_peval_string(context, script);
	duk_destroy_heap(context);
	return status;
}
