#include "image/kernel/kernel.h"

#include <sys/utsname.h>

#include "base/file.h"
#include "image/debug_file.h"
#include "image/kernel/kallsyms.h"
#include "image/kernel/module.h"

const char *kernel_release(struct arena *arena)
{
	struct utsname names;
	return arena_strdup(arena, uname(&names) == 0 ? names.release : "");
}

bool kernel_is_at_least(unsigned major, unsigned minor)
{
	AUTO_ARENA struct arena arena = { 0 };
	char *rest;
	unsigned long own_major = strtoul(kernel_release(&arena), &rest, 10),
		      own_minor = *rest ? strtoul(rest + 1, NULL, 10) : 0;
	return own_major != major ? own_major > major : own_minor >= minor;
}

const char *kernel_build_id(struct arena *arena, const char *module)
{
	AUTO_BUF struct buf notes = { 0 };
	error_free(file_read(module ? arena_printf(arena, "/sys/module/%s/notes/.note.gnu.build-id", module)
	                            : "/sys/kernel/notes",
	                     1 << 20, &notes));
	Elf64_Nhdr header;
	for (size_t at = 0; at + sizeof(header) <= notes.length;) {
		memcpy(&header, notes.data + at, sizeof(header));
		size_t name = at + sizeof(header), body = name + ((size_t)header.n_namesz + 3) / 4 * 4;
		at = body + ((size_t)header.n_descsz + 3) / 4 * 4;
		if (at <= notes.length && header.n_type == NT_GNU_BUILD_ID && header.n_namesz == 4 &&
		    memcmp(notes.data + name, "GNU", 4) == 0)
			return hex_of_bytes(arena, notes.data + body, header.n_descsz);
	}
	return NULL;
}

static struct error *open_vmlinux(struct image_set *set, const char *path, struct image **image)
{
	struct error *error = image_open(set, path, image);
	if (error)
		return error->code ? error : error_hint(error, "-k takes the uncompressed vmlinux, not /boot/vmlinuz");
	(*image)->kind = IMAGE_KERNEL;
	(*image)->name = "kernel";
	if (!elf_section_named((*image)->elf, "__ksymtab") && !symbol_named(*image, "linux_banner", NULL))
		return error_hint(error_new("%s is not a Linux kernel", path), "name a program with -x");
	return NULL;
}

static const char *find_vmlinux(struct image_set *set)
{
	static const char *const places[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },       { "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/usr/lib/debug/boot/vmlinux-", ".debug" }, { "/boot/vmlinux-", "" },
		{ "/lib/modules/", "/build/vmlinux" },        { "/lib/modules/", "/vmlinux" },
	};
	struct arena *arena = &set->arena;
	const char *release = kernel_release(arena), *build_id = kernel_build_id(arena, NULL);
	string_list paths = { 0 };
	FOR_EACH(dir, &set->debug_dirs) {
		PUSH(arena, &paths, arena_printf(arena, "%s/vmlinux", *dir));
		PUSH(arena, &paths, arena_printf(arena, "%s/vmlinux-%s", *dir, release));
	}
	for (size_t i = 0; i < COUNT_OF(places); i++)
		PUSH(arena, &paths, arena_printf(arena, "%s%s%s", places[i][0], release, places[i][1]));
	if (!build_id)
		return NULL;
	struct debug_file file =
		debug_file_search(image_new(set, IMAGE_KERNEL, "[kernel]", "the kernel"), build_id, &paths);
	if (file.problem)
		note(set->notes, "%s", file.problem);
	return file.path;
}

struct error *kernel_open(struct image_set *set, const char *vmlinux, struct image **image)
{
	if (vmlinux) {
		TRY(open_vmlinux(set, vmlinux, image));
		set->kernel = set->kernel ? set->kernel : *image;
		return NULL;
	}
	const char *found = set->kernel ? NULL : find_vmlinux(set);
	if (found)
		TRY(open_vmlinux(set, found, &set->kernel));
	if (!set->kernel)
		set->kernel = kallsyms_image(set, &kallsyms_of(set)->owners.items[0]);
	*image = set->kernel;
	return NULL;
}

struct error *kernel_check_running(struct image *image)
{
	const char *module = image->kind == IMAGE_MODULE ? image->name : NULL;
	if (image->kind == IMAGE_PROGRAM || !image->elf)
		return NULL;
	if (module && !kernel_module_is_loaded(module))
		return kernel_module_suits_release(image)
		               ? NULL
		               : error_hint(error_new("%s was built for another kernel than %s", image->path,
		                                      kernel_release(&image->arena)),
		                            "use the module of the running kernel; --dry-run works with any");
	const char *running = kernel_build_id(&image->arena, module);
	if (same_text(running, image->build_id) && running)
		return NULL;
	return error_hint(error_new("%s is not the %s that is running: its build id is %s, not %s", image->path,
	                            module ? "module" : "kernel", image->build_id ? image->build_id : "missing",
	                            running ? running : "known"),
	                  "use the file of kernel %s; --dry-run works with any", kernel_release(&image->arena));
}

static const struct symbol *text_start(struct image *image)
{
	if (image->kind != IMAGE_KERNEL || image_symbols(image)->addresses_hidden)
		return NULL;
	if (!image->text_start)
		image->text_start = symbol_named(image, image->arch->kernel.text_symbol, NULL);
	if (!image->text_start)
		image->text_start = symbol_named(image, "_stext", NULL);
	return image->text_start;
}

struct error *kernel_name_code(struct arena *arena, struct image *image, uint64_t address, const char **name)
{
	/* A distance from the start is the same under KASLR, and tells same-named functions apart. */
	const struct symbol *symbol = text_start(image);
	size_t count = 1;
	if (!symbol && (symbol = symbol_containing(image, address)))
		symbol_named(image, symbol->name, &count);
	if (!symbol)
		return error_new("no symbol of %s contains 0x%" PRIx64, image->name, address);
	if (count > 1)
		return error_new("%s has several functions called %s, which cannot be told apart by name", image->name,
		                 symbol->name);
	bool is_module = image->kind == IMAGE_MODULE;
	*name = arena_printf(arena, "%s%s%s+%" PRIu64, is_module ? image->name : "", is_module ? ":" : "", symbol->name,
	                     address - symbol->address);
	return NULL;
}

/* Not a mere label at the same address, which may belong to another section, and move with that. */
static const struct symbol *variable_containing(struct image *image, uint64_t address)
{
	FOR_EACH(symbol, &image_symbols(image)->all)
		if (symbol->kind == SYMBOL_DATA && address - symbol->address < symbol->size)
			return symbol;
	return NULL;
}

const char *kernel_name_data(struct arena *arena, struct image *image, uint64_t address)
{
	const struct symbol *symbol = text_start(image);
	if (!symbol) {
		symbol = variable_containing(image, address);
		size_t expected = image->kind == IMAGE_KERNEL || kernel_module_is_loaded(image->name);
		/* The kernel looks the name up everywhere, and takes the first. */
		if (!symbol || kallsyms_count_named(kallsyms_of(image->set), symbol->name) != expected ||
		    symbol->name[strspn(symbol->name, "0123456789")] == '\0')
			return NULL;
	}
	return arena_printf(arena, "%s%+" PRId64, symbol->name, (int64_t)(address - symbol->address));
}

uint64_t kernel_bias(struct image *vmlinux)
{
	const struct symbol *linked = text_start(vmlinux);
	struct kallsyms *kallsyms = kallsyms_of(vmlinux->set);
	const struct symbol *running =
		linked ? symbol_named(kallsyms_image(vmlinux->set, &kallsyms->owners.items[0]), linked->name, NULL)
		       : NULL;
	return running && !kallsyms->restriction ? running->address - linked->address : KERNEL_BIAS_UNKNOWN;
}
