#include "image/symbol_names.h"

#ifdef HAVE_DEMANGLE_H
#include <demangle.h>
#else
#include <libiberty/demangle.h>
#endif

enum clone_kind symbol_clone_kind(const char *name, size_t *length)
{
	static const struct {
		const char *word;
		enum clone_kind kind;
		bool is_cxx; /* the parts of a coroutine; in Go these would be names */
	} suffixes[] = { { "resume", CLONE_PIECE, true },         { "destroy", CLONE_PIECE, true },
		         { "cleanup", CLONE_PIECE, true },        { "actor", CLONE_PIECE, true },
		         { "__part", CLONE_PIECE, false },        { "part", CLONE_PIECE, false },
		         { "cold", CLONE_PIECE, false },          { "isra", CLONE_CHANGED, false },
		         { "constprop", CLONE_CHANGED, false },   { "clone", CLONE_CHANGED, false },
		         { "specialized", CLONE_CHANGED, false }, { "argprom", CLONE_CHANGED, false },
		         { "argelim", CLONE_CHANGED, false },     { "lto_priv", CLONE_RENAMED, false },
		         { "localalias", CLONE_RENAMED, false },  { "llvm", CLONE_RENAMED, false },
		         { "__uniq", CLONE_RENAMED, false } };
	enum clone_kind kind = CLONE_NONE;
	*length = strlen(name);
	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
		size_t word = strcspn(dot + 1, ".");
		for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
			if (strlen(suffixes[i].word) != word || !starts_with(dot + 1, suffixes[i].word) ||
			    (suffixes[i].is_cxx && !starts_with(name, "_Z")))
				continue;
			*length = MIN(*length, (size_t)(dot - name));
			kind = MAX(kind, suffixes[i].kind);
		}
	}
	return kind;
}

enum clone_kind symbol_suffix(const struct symbol *symbol, size_t *length)
{
	*length = strlen(symbol->name);
	return symbol->is_go ? CLONE_NONE : symbol_clone_kind(symbol->name, length);
}

char *symbol_demangle(const char *name, bool with_parameters)
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return NULL;
	size_t length;
	symbol_clone_kind(name, &length);
	AUTO_FREE char *plain = xprintf("%.*s", (int)length, name);
	return cplus_demangle(plain, DMGL_AUTO | (with_parameters ? DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP : 0));
}

bool symbol_is_outlined(const char *name)
{
	return name && starts_with(name, "OUTLINED_FUNCTION_");
}
