#include "dwarf/go/stripped.h"

#include "image/go/program.h"
#include "image/symbols.h"

const struct location *go_undescribed_word(struct arena *arena, struct routine *routine, uint64_t index)
{
	const struct go_convention *convention = &routine->image->arch->go;
	struct go_function function;
	if (!image_go_function(routine->image, routine->entry, &function))
		return location_missing(arena,
		                        UNREACHABLE("the calling convention of this release of Go is not known"));
	if (ends_with(routine->symbol->name, ".abi0") || !go_takes_registers(routine->image, &function))
		return location_missing(arena, UNREACHABLE("Go's assembly and cgo may pass it on the stack"));
	if (index >= convention->integer_count)
		return location_missing(arena, UNREACHABLE("it is on the stack, at a place that depends on its type"));
	return location_register(arena, convention->integers[index]);
}
