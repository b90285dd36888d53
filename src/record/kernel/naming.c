#include "record/kernel/naming.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "image/kernel/kallsyms.h"
#include "image/kernel/kernel.h"
#include "tracefs/lower/definition.h"
#include "tracefs/lower/fetch.h"
#include "tracefs/perf_event.h"

/* Where the probe's one hit says that it was; or 0. */
static uint64_t address_of_hit(struct kernel_engine *engine, uint64_t id)
{
	size_t page = (size_t)getpagesize();
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_TRACEPOINT, .config = id, .sample_period = 1, .sample_type = PERF_SAMPLE_IP
	};
	int fd = perf_open(&attributes, 0, -1);
	PUSH(&engine->perf.arena, &engine->perf.trials, fd);
	struct perf_event_mmap_page *ring = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		return 0;
	syscall(SYS_getpid);
	uint64_t address = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE)
	                           ? read_number((char *)ring + page + sizeof(struct perf_event_header), 8)
	                           : 0;
	munmap(ring, 2 * page);
	return address;
}

/* kallsyms may hide how far KASLR has moved the kernel, but the hit of a probe on a known function does not. */
static uint64_t measure_bias(struct kernel_engine *engine, struct image *vmlinux)
{
	const struct symbol *symbol = symbol_named(vmlinux, "__task_pid_nr_ns", NULL); /* getpid calls it */
	struct run_group *group = &engine->parts.items[0]->group;
	const char *name = arena_printf(&engine->arena, "%s_where", group->name), *line;
	struct definition definition = { .group = group->name,
		                         .name = name,
		                         .image = vmlinux,
		                         .address = symbol ? symbol->address : 0,
		                         .fields = "" };
	uint64_t id;
	struct error *error = definition_line(&engine->arena, &definition, &line);
	error = error ? error : run_group_define(group, FAMILY_KPROBE, name, line);
	error = error ? error : event_id(group->name, name, &id);
	error_free(error);
	uint64_t address = error ? 0 : address_of_hit(engine, id);
	return address ? kernel_bias_from_hit(address, definition.address) : KERNEL_BIAS_UNKNOWN;
}

static bool sees_kernel_addresses(const struct kernel_engine *engine)
{
	FOR_EACH(source, &engine->perf.sources)
		if (source->kind == SOURCE_SAMPLER || (source->attributes.sample_type & PERF_SAMPLE_CALLCHAIN))
			return true;
	FOR_EACH(event, &engine->parts.items[0]->lowered.events)
		if (event->code && event->in_kernel && event->code->takes_stack)
			return true;
	FOR_EACH(site, &engine->engine.plan->sites)
		if (site_image(*site)->kind != IMAGE_PROGRAM && (*site)->capture->names_addresses)
			return true;
	return false;
}

struct error *kernel_prepare_naming(struct kernel_engine *engine)
{
	struct session *session = engine->engine.session;
	struct image_set *images = engine->engine.plan->images;
	struct image *kernel;
	if (!sees_kernel_addresses(engine))
		return NULL;
	TRY(kernel_open(images, NULL, &kernel));
	TRY(kernel_check_running(kernel));
	session->namer.knows_kernel = true;
	const char *restriction = kallsyms_of(images)->restriction;
	uint64_t bias = !kernel->elf  ? KERNEL_BIAS_UNKNOWN
	                : restriction ? measure_bias(engine, kernel)
	                              : kernel_bias(kernel);
	if (bias != KERNEL_BIAS_UNKNOWN) {
		session->namer.vmlinux = kernel;
		session->namer.kernel_bias = bias;
	}
	if (restriction)
		session_note(session, "%s: %s",
		             session->namer.vmlinux
		                     ? "the kernel's addresses are named from vmlinux, but its modules' are not"
		                     : "kernel addresses get no names",
		             restriction);
	return NULL;
}
