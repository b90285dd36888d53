#include "record/late/ptrace_users.h"

#include "image/dynamic.h"
#include "image/own_symbols.h"

/* The C library defines ptrace for everyone. A static program has it only if it needs it. */
static bool shows_use(const char *name, bool is_import_or_own)
{
	return same_text(name, "__lsan_do_leak_check") || same_text(name, "syscall.ptrace") ||
	       (is_import_or_own && same_text(name, "ptrace"));
}

bool image_uses_ptrace(struct image *image)
{
	bool is_program = image_is_program(image);
	FOR_EACH_OWN_SYMBOL(symbol, image)
		if ((symbol.is_dynamic || is_program) &&
		    shows_use(symbol.name, is_program || symbol.entry.st_shndx == SHN_UNDEF))
			return true;
	return false;
}
