#include "tracefs/refusal.h"

#include <errno.h>

#include "base/file.h"
#include "base/notebook.h"
#include "base/text.h"
#include "image/kernel/kernel.h"
#include "image/kernel/module.h"
#include "image/symbols.h"

#define OWN_CODE "the kernel refuses that instruction, as it does those that it patches itself, such as a static key's"

/* Only the causes that are refusals have a row. */
static const struct {
	const char *short_form, *cause, *cure;
} kinds[CAUSE_COUNT] = {
	[CAUSE_INIT_CODE] = { "init code", "it is init code, which the kernel freed once it had run",
	                      "probe a module before it is loaded, and the kernel with the boot option kprobe_event=" },
	[CAUSE_BLACKLISTED] = { "blacklisted", "it is on the kprobes blacklist, as a probe there could hang the kernel",
	                        "probe one of its callers" },
	[CAUSE_NOTRACE] = { "notrace", "it is marked notrace",
	                    "probe one of its callers, or use a kernel with CONFIG_KPROBE_EVENTS_ON_NOTRACE" },
	[CAUSE_PLACE_REFUSED] = { "refused by the kernel", NULL, "probe a neighbouring line or function" },
};

static bool is_between(struct image *image, uint64_t address, const char *start, const char *end)
{
	const struct symbol *first = symbol_named(image, start, NULL), *last = symbol_named(image, end, NULL);
	return first && last && first->address <= address && address < last->address;
}

static bool is_init(struct image *image, uint64_t address)
{
	GElf_Shdr header;
	if (gelf_getshdr(elf_section_named(image->elf, ".init.text"), &header))
		return address - header.sh_addr < header.sh_size;
	return is_between(image, address, "_sinittext", "_einittext");
}

/* These lists take a second to read, and a glob may ask thousands of times. */
static const char *list_of(struct image_set *set, const char **cache, const char *path)
{
	if (!*cache) {
		AUTO_BUF struct buf text = { 0 };
		buf_char(&text, '\n');
		error_free(file_read(path, SIZE_MAX, &text));
		for (size_t i = 0; i < text.length; i++)
			text.data[i] = text.data[i] == ' ' || text.data[i] == '\t' ? '\n' : text.data[i];
		*cache = arena_strdup(&set->arena, buf_string(&text));
	}
	return *cache;
}

static bool is_listed(const char *list, const char *name)
{
	AUTO_FREE char *word = xprintf("\n%s\n", name);
	return strstr(list, word) != NULL;
}

static bool is_blacklisted(struct image *image, uint64_t address, const char *name)
{
	static const char *const ranges[][2] = { { "__kprobes_text_start", "__kprobes_text_end" },
		                                 { "__noinstr_text_start", "__noinstr_text_end" },
		                                 { "__entry_text_start", "__entry_text_end" } };
	AUTO_FREE char *mark = xprintf("_kbl_addr_%s", name);
	for (size_t i = 0; i < COUNT_OF(ranges); i++)
		if (is_between(image, address, ranges[i][0], ranges[i][1]))
			return true;
	return symbol_named(image, mark, NULL) ||
	       is_listed(list_of(image->set, &image->set->kprobe_blacklist, "/sys/kernel/debug/kprobes/blacklist"),
	                 name);
}

static bool is_notrace(struct image *image, const char *name)
{
	const char *traceable = list_of(image->set, &image->set->traceable_functions,
	                                tracefs_path(&image->arena, "available_filter_functions"));
	const char *cold = strstr(name, ".cold");
	AUTO_FREE char *whole = xprintf("%.*s", (int)(cold ? (size_t)(cold - name) : strlen(name)), name);
	return traceable[1] && !is_listed(traceable, whole);
}

/* A module's file lists the calls to ftrace's hook, of which every function has one unless it is notrace. */
static bool lacks_hook(struct image *module, const struct symbol *symbol)
{
	const struct kernel_convention *kernel = &module->arch->kernel;
	Elf_Data *calls = elf_section_data(module->elf, kernel->hook_section);
	if (!calls || strstr(symbol->name, ".cold"))
		return false;
	for (size_t at = 0; at + 8 <= calls->d_size; at += 8)
		if (read_number((const char *)calls->d_buf + at, 8) + kernel->hook_prefix_size - symbol->address <
		    symbol->size + kernel->hook_prefix_size)
			return false;
	return true;
}

static enum error_cause diagnose(struct image *image, uint64_t address, const char *name)
{
	if (is_init(image, address))
		return CAUSE_INIT_CODE;
	if (is_blacklisted(image, address, name))
		return CAUSE_BLACKLISTED;
	return is_notrace(image, name) ? CAUSE_NOTRACE : CAUSE_PLACE_REFUSED;
}

static struct error *refuse(const struct symbol *symbol, enum error_cause kind, const char *cause)
{
	struct error *error =
		error_new("cannot probe %s: %s", symbol->name, kinds[kind].cause ? kinds[kind].cause : cause);
	return error_hint(error_because(error, kind), "%s", kinds[kind].cure);
}

struct error *refusal_foresee(struct image *image, uint64_t address)
{
	const struct symbol *symbol = image->kind == IMAGE_PROGRAM ? NULL : symbol_containing(image, address);
	if (!symbol)
		return NULL;
	if (image->kind == IMAGE_MODULE && !kernel_module_is_loaded(image->name))
		return lacks_hook(image, symbol) ? refuse(symbol, CAUSE_NOTRACE, NULL) : NULL;
	if (image->elf && is_init(image, address))
		return refuse(symbol, CAUSE_INIT_CODE, NULL);
	if (image->set->refuses_notrace && is_notrace(image, symbol->name))
		return refuse(symbol, diagnose(image, address, symbol->name), NULL);
	return NULL;
}

struct error *refusal_explain(struct image *image, uint64_t address, struct error *error)
{
	const struct symbol *symbol = image->kind == IMAGE_PROGRAM ? NULL : symbol_containing(image, address);
	int code = error->code;
	if (!symbol ||
	    (code != EINVAL && code != EILSEQ && code != ENOENT && code != EADDRNOTAVAIL && code != EBUSY && code != 0))
		return error;
	bool is_vague = code == EINVAL || code == ENOENT;
	enum error_cause kind = is_vague ? diagnose(image, address, symbol->name) : CAUSE_PLACE_REFUSED;
	image->set->refuses_notrace |= kind == CAUSE_NOTRACE;
	struct error *explained =
		refuse(symbol, kind, code == EINVAL && address != symbol->address ? OWN_CODE : error->message);
	error_free(error);
	return explained;
}

bool refusal_is_about_place(const struct error *error)
{
	return kinds[error->cause].short_form != NULL;
}

struct error *image_check_probeable(struct image *image)
{
	TRY(tracefs_need(family_of(image)));
	TRY(kernel_check_running(image));
	if (image->kind == IMAGE_MODULE && !kernel_module_is_loaded(image->name))
		note(image->set->notes, "module %s is not loaded; its probes are waiting, and will start when it is",
		     image->name);
	return NULL;
}

void refusals_count(struct refusals *refusals, struct error *error)
{
	refusals->counts[error->cause]++;
	if (refusals->first)
		error_free(error);
	else
		refusals->first = error;
}

void refusals_say(struct refusals *refusals, const struct notes *notes, const char *probe)
{
	AUTO_BUF struct buf causes = { 0 };
	size_t total = 0;
	for (size_t i = 0; i < CAUSE_COUNT; i++) {
		total += refusals->counts[i];
		if (refusals->counts[i])
			buf_printf(&causes, "%s%zu %s", causes.length ? ", " : "", refusals->counts[i],
			           kinds[i].short_form);
	}
	if (total)
		note_about(notes, NOTE_FOR_RECORDING, probe, ": skipped %zu place%s (%s); for one, %s", total,
		           plural(total), buf_string(&causes), refusals->first->message);
	error_free(refusals->first);
	*refusals = (struct refusals){ 0 };
}
