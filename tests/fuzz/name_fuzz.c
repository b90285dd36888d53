/* Any two lines, as a user's name and a function's, can be compared in each language. */
#include "dwarf/names/name_pattern.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const enum language languages[] = { LANGUAGE_CXX, LANGUAGE_RUST, LANGUAGE_GO };
	AUTO_ARENA struct arena arena = { 0 };
	char *typed = arena_strndup(&arena, (const char *)data, size), *name = strchr(typed, '\n');
	if (!name)
		return 0;
	*name++ = '\0';
	struct name_pattern pattern = name_pattern_parse(&arena, typed, true);
	for (size_t i = 0; i < COUNT_OF(languages); i++)
		name_pattern_match(&pattern, languages[i], name);
	name_pattern_match_parameter_list(&pattern, name);
	return 0;
}
