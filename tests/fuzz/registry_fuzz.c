/* Any text is refused as a registry, or is one that reads back as it is written. */
#include "input.h"
#include "tracefs/persistent/registry_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	CLEANUP(registry_close) struct registry first = { .lock = -1 };
	CLEANUP(registry_close) struct registry second = { .lock = -1 };
	struct error *error = registry_parse(&first, text);
	error_free(error);
	if (error)
		return 0;
	AUTO_FREE char *written = registry_print(&first);
	if (registry_parse(&second, written))
		abort();
	AUTO_FREE char *again = registry_print(&second);
	if (!same_text(written, again))
		abort();
	return 0;
}
