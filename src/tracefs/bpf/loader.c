#include "tracefs/bpf/loader.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "image/kernel/kernel.h"

/* The helpers that read memory serve only programs that say so. */
#define LICENCE "GPL"
#define NAME "probectl"

static struct error *refusal(int code, const char *what)
{
	struct error *error = error_errno(code, "the kernel refuses %s", what);
	if (code == EPERM || code == EACCES)
		return error_hint(error,
		                  "BPF needs root, or CAP_BPF and CAP_PERFMON, and a seccomp filter that allows it");
	if (code == ENOMEM || code == EMFILE)
		return error_hint(error, "lower --buffer-size, or raise the limits on memory and open files");
	return error_hint(error, "it takes Linux 6.0 with CONFIG_BPF_EVENTS");
}

static void free_btf(struct btf **btf)
{
	int code = errno;
	btf__free(*btf);
	errno = code;
}

/* The kernel takes a callback only from a program that has BTF for its functions. Any types will do. */
static struct btf *describe_functions(const struct assembly *program, struct bpf_func_info functions[2])
{
	struct btf *btf = btf__new_empty();
	if (!btf)
		return NULL;
	int prototype = btf__add_func_proto(btf, btf__add_int(btf, "int", sizeof(int), BTF_INT_SIGNED));
	functions[0] = (struct bpf_func_info){ 0, (uint32_t)btf__add_func(btf, NAME, BTF_FUNC_STATIC, prototype) };
	functions[1] = (struct bpf_func_info){ (uint32_t)program->callback_at,
		                               (uint32_t)btf__add_func(btf, NAME "_walk", BTF_FUNC_STATIC, prototype) };
	if (btf__load_into_kernel(btf) == 0)
		return btf;
	free_btf(&btf);
	return NULL;
}

/* Returns a descriptor, or -1 with errno. */
static int load(const struct assembly *program, enum program_kind kind, char *log, size_t log_size)
{
	static const enum bpf_prog_type types[] = { [PROGRAM_UPROBE] = BPF_PROG_TYPE_KPROBE,
		                                    [PROGRAM_KPROBE] = BPF_PROG_TYPE_KPROBE,
		                                    [PROGRAM_TRACEPOINT] = BPF_PROG_TYPE_TRACEPOINT,
		                                    [PROGRAM_RAW_TRACEPOINT] = BPF_PROG_TYPE_RAW_TRACEPOINT,
		                                    [PROGRAM_PERF_EVENT] = BPF_PROG_TYPE_PERF_EVENT,
		                                    [PROGRAM_ON_DEMAND] = BPF_PROG_TYPE_SYSCALL };
	bool may_sleep = kind == PROGRAM_UPROBE || kind == PROGRAM_ON_DEMAND;
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = may_sleep ? BPF_F_SLEEPABLE : 0, .log_buf = log,
	            .log_size = (uint32_t)log_size, .log_level = log != NULL);
	libbpf_set_print(NULL);
	struct bpf_func_info functions[2];
	CLEANUP(free_btf) struct btf *btf = program->callback_at ? describe_functions(program, functions) : NULL;
	if (program->callback_at && !btf)
		return -1;
	if (btf) {
		options.prog_btf_fd = (uint32_t)btf__fd(btf);
		options.func_info = functions;
		options.func_info_cnt = COUNT_OF(functions);
		options.func_info_rec_size = sizeof(*functions);
	}
	int fd = bpf_prog_load(types[kind], NAME, LICENCE, program->instructions.items, program->instructions.count,
	                       &options);
	return MAX(fd, -1);
}

/* It has the newest of the instructions and helpers that any program uses. */
struct error *loader_check(enum program_kind kind)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct assembly trial = { .arena = &arena };
	asm_call(&trial, BPF_FUNC_get_current_task_btf);
	asm_move(&trial, R1, R0);
	asm_call(&trial, BPF_FUNC_task_pt_regs);
	asm_store_constant(&trial, 8, R10, AT_SCRATCH, 0);
	asm_set(&trial, R3, 0);
	asm_atomic(&trial, BPF_XCHG, R10, AT_SCRATCH, R3);
	asm_address(&trial, R1, R10, AT_SCRATCH);
	asm_set(&trial, R2, 8);
	asm_call(&trial, BPF_FUNC_probe_read_kernel);
	asm_return(&trial, 0);
	AUTO_CLOSE int fd = load(&trial, kind, NULL, 0);
	return fd < 0 ? refusal(errno, "BPF programs") : NULL;
}

bool loader_is_likely_to_work(void)
{
	uint32_t id;
	if (kernel_is_at_least(6, 0) && (bpf_prog_get_next_id(0, &id) == 0 || errno == ENOENT))
		return true;
	struct error *error = loader_check(PROGRAM_UPROBE);
	bool works = !error;
	error_free(error);
	return works;
}

/* The verifier ends with its objection, and then a line of statistics. */
static struct error *own_bug(const struct assembly *program, enum program_kind kind, int code)
{
	enum { LOG_SIZE = 32 << 20 };
	AUTO_FREE char *log = xalloc(LOG_SIZE);
	int fd = load(program, kind, log, LOG_SIZE);
	close_descriptor(&fd);
	const char *objection = strerror(code);
	char *rest = NULL;
	for (char *line = strtok_r(log, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		objection = starts_with(line, "processed ") ? objection : line;
	struct error *error = error_new("the kernel refuses the BPF program that probectl made (%.200s)", objection);
	return error_because(
		error_hint(error, "that is a bug in probectl; please report it with the specs and 'uname -r'"),
		CAUSE_OWN_BUG);
}

struct error *loader_load(struct assembly *program, enum program_kind kind, const int *maps, int *descriptor)
{
	asm_link(program, maps);
	*descriptor = load(program, kind, NULL, 0);
	if (*descriptor >= 0)
		return NULL;
	int code = errno;
	TRY(loader_check(kind));
	bool is_short_of_room = code == ENOMEM || code == EMFILE || code == EAGAIN;
	return is_short_of_room ? refusal(code, "a BPF program") : own_bug(program, kind, code);
}

static struct error *make_map(struct map_shape shape, uint32_t flags, int *descriptor)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = flags);
	libbpf_set_print(NULL);
	*descriptor = bpf_map_create(shape.type, NAME, (uint32_t)shape.key_size, (uint32_t)shape.value_size,
	                             (uint32_t)shape.count, &options);
	return *descriptor < 0 ? refusal(errno, "a BPF map") : NULL;
}

struct error *loader_make_map(struct map_shape shape, int *descriptor)
{
	return make_map(shape, 0, descriptor);
}

struct error *loader_make_array(size_t value_size, size_t count, int *descriptor, struct shared_array *array)
{
	TRY(make_map((struct map_shape){ BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), value_size, count }, BPF_F_MMAPABLE,
	             descriptor));
	void *memory = mmap(NULL, value_size * count, PROT_READ | PROT_WRITE, MAP_SHARED, *descriptor, 0);
	if (memory == MAP_FAILED)
		return refusal(errno, "to map a BPF array");
	*array = (struct shared_array){ memory, value_size * count };
	return NULL;
}

void shared_array_free(struct shared_array *array)
{
	if (array->memory)
		munmap(array->memory, array->size);
	array->memory = NULL;
}

struct error *loader_make_places(const struct event_code *event, int *descriptor)
{
	TRY(loader_make_map((struct map_shape){ BPF_MAP_TYPE_HASH, sizeof(struct place_key), sizeof(struct place_entry),
	                                        event->places.count },
	                    descriptor));
	FOR_EACH(place, &event->places)
		if (bpf_map_update_elem(*descriptor, &place->key, &place->entry, BPF_NOEXIST) != 0)
			return refusal(errno, "to fill a BPF map");
	return NULL;
}
