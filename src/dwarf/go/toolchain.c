#include "dwarf/go/toolchain.h"

#include "dwarf/rows.h"
#include "image/symbols.h"

enum go_abi go_abi_of(struct routine *routine)
{
	const struct row *first = routine_row_at(routine, routine->entry);
	if (!routine->symbol || !starts_with(routine->unit->producer, "Go cmd/compile") ||
	    (first && first->position.file && ends_with(first->position.file, ".s")))
		return GO_ABI_UNKNOWN;
	bool has_registers = strstr(routine->unit->producer, " regabi") && !ends_with(routine->symbol->name, ".abi0");
	return has_registers ? GO_ABI_REGISTERS : GO_ABI_STACK;
}
