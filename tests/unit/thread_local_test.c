/*
 * A real program says where a thread of it has errno and a file's first thread-local, and waits. The exprs for that
 * file are then evaluated on its memory.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "image/loader/libraries.h"
#include "image/loader/thread_local.h"
#include "image/symbols.h"
#include "unit.h"
#include "value/machine.h"

static const char library_source[] = "LINKAGE __thread long first = 1;\n"
				     "LINKAGE __thread char second[100] __attribute__((aligned(64)));\n"
				     "void *variable(void) { second[first]++; return &first; }\n";

/* Each round loads a library, and tells of it before and after its use, in the main thread and in a new one. */
static const char program_source[] =
	"#define _GNU_SOURCE\n"
	"#include <dlfcn.h>\n#include <errno.h>\n#include <link.h>\n#include <pthread.h>\n"
	"#include <stdio.h>\n#include <string.h>\n"
	"__thread long first = 1;\n"
	"__thread char second[100] __attribute__((aligned(64)));\n"
	"static void *own(void) { second[first]++; return &first; }\n"
	"static void *(*variable)(void) = own;\n"
	"static int find(struct dl_phdr_info *file, size_t size, void *name) {\n"
	"  if (!name || strstr(file->dlpi_name, name)) return printf(\"%lx \", (long)file->dlpi_addr);\n"
	"  return 0; }\n"
	"static void tell(char *name, void *address) {\n"
	"  dl_iterate_phdr(find, name);\n"
	"  printf(\"%lx %lx %lx\\n\", (long)__builtin_thread_pointer(), (long)&errno, (long)address);\n"
	"  fflush(stdout); getchar(); }\n"
	"static void *use(void *name) { tell(name, 0); tell(name, variable()); return 0; }\n"
	"static void round_of(char *name) { pthread_t thread;\n"
	"  use(name); pthread_create(&thread, 0, use, name); pthread_join(thread, 0); }\n"
	"int main(int count, char **names) {\n"
	"  if (count == 1) round_of(0);\n"
	"#ifdef LOADS\n"
	"  for (int i = 1; i < count; i++) { void *library = dlopen(names[i], RTLD_NOW);\n"
	"    if (dlsym(library, \"variable\")) variable = dlsym(library, \"variable\");\n"
	"    round_of(names[i]); dlclose(library); }\n"
	"#endif\n"
	"}\n";

struct subject {
	char folder[32];
	struct image_set images;
	struct image *program;
	pid_t pid;
	FILE *channel;
	int memory;
	uint64_t thread_pointer;
};

/* What the program said, and what the exprs came to. */
struct stop {
	uint64_t errno_address, variable;
	const struct reason *no_errno, *no_block;
	uint64_t found_errno, found_variable;
};

static bool has_tools(const char *tools)
{
	AUTO_FREE char *command = xprintf("for tool in %s; do command -v $tool >/dev/null || exit 1; done", tools);
	bool has = system(command) == 0; /* NOLINT(cert-env33-c) */
	ck_assert_msg(has || !same_text(getenv("CI"), "true"), "needs %s", tools);
	return has;
}

static void compile(const char *source, const char *command, const char *output)
{
	AUTO_FREE char *line = xprintf("%s -O2 -pthread -x c - -o %s", command, output);
	FILE *compiler = popen(line, "w"); /* NOLINT(cert-env33-c) */
	fputs(source, compiler);
	ck_assert_msg(pclose(compiler) == 0, "%s failed", line);
}

static void enter_folder(struct subject *subject)
{
	*subject = (struct subject){ .folder = "/tmp/probectl-tls-XXXXXX" };
	ck_assert(mkdtemp(subject->folder) && chdir(subject->folder) == 0);
}

static void start(struct subject *subject, const char *command)
{
	int ends[2];
	ck_assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
	if ((subject->pid = fork()) == 0) {
		dup2(ends[1], STDIN_FILENO);
		dup2(ends[1], STDOUT_FILENO);
		execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(1);
	}
	close(ends[1]);
	subject->channel = fdopen(ends[0], "r");
	ASSERT_OK(image_open(&subject->images, "program", &subject->program));
	libraries_of_program(subject->program);
}

static void finish(struct subject *subject)
{
	const char *const files[] = { "program", "one.so", "two.so" };
	int status;
	ck_assert(waitpid(subject->pid, &status, 0) == subject->pid && status == 0);
	fclose(subject->channel);
	image_set_free(&subject->images);
	for (size_t i = 0; i < COUNT_OF(files); i++)
		unlink(files[i]);
	ck_assert(chdir("/") == 0 && rmdir(subject->folder) == 0);
}

static const struct reason *read_register(const struct machine *machine, unsigned number, unsigned word,
                                          uint64_t *value)
{
	*value = ((const struct subject *)machine->context)->thread_pointer;
	return number == arch_of_host()->thread_pointer && !word ? NULL : &reason_unreachable;
}

static size_t read_memory(const struct machine *machine, uint64_t address, void *bytes, size_t size)
{
	ssize_t got = pread(((const struct subject *)machine->context)->memory, bytes, size, (off_t)address);
	return got > 0 ? (size_t)got : 0;
}

static struct stop next_stop(struct subject *subject, struct image *image)
{
	struct arena *arena = &subject->images.arena;
	struct machine machine = { .read_register = read_register, .read_memory = read_memory, .context = subject };
	struct stop stop = { 0 };
	char line[128], *at = line;
	ck_assert(fgets(line, sizeof(line), subject->channel));
	uint64_t *said[] = { &machine.bias, &subject->thread_pointer, &stop.errno_address, &stop.variable };
	for (size_t i = 0; i < COUNT_OF(said); i++)
		*said[i] = strtoull(at, &at, 16);
	subject->memory = open(arena_printf(arena, "/proc/%d/mem", subject->pid), O_RDONLY | O_CLOEXEC);
	stop.no_errno = expr_evaluate(thread_local_errno_address(arena, image), &machine, &stop.found_errno);
	stop.no_block = expr_evaluate(thread_local_block(arena, image), &machine, &stop.found_variable);
	FOR_EACH(symbol, &image_symbols(image)->thread_locals)
		if (same_text(symbol->name, "first")) {
			stop.found_variable += symbol->address;
			break;
		}
	close(subject->memory);
	ck_assert(write(fileno(subject->channel), "\n", 1) == 1);
	return stop;
}

enum block_is { ALWAYS_THERE, MADE_ON_USE, NOT_FOUND, NOT_ASKED };

static void check_round(struct subject *subject, const char *path, enum block_is block, const char *variant)
{
	struct image *image;
	ASSERT_OK(loader_open(&subject->images, path, NULL, &image));
	for (int thread = 0; thread < 2; thread++) {
		struct stop before = next_stop(subject, image), after = next_stop(subject, image);
		ck_assert_msg(!after.no_errno, "%s: %s", variant, reason_text(after.no_errno));
		ck_assert_msg(after.found_errno == after.errno_address, "%s: errno is elsewhere", variant);
		if (block == NOT_FOUND)
			ck_assert_msg(before.no_block && after.no_block, "%s: a block was found", variant);
		if (block == NOT_FOUND || block == NOT_ASKED)
			continue;
		ck_assert_msg(!after.no_block, "%s: %s", variant, reason_text(after.no_block));
		ck_assert_msg(after.found_variable == after.variable, "%s: the block is elsewhere", variant);
		if (block == MADE_ON_USE)
			ck_assert_msg(before.no_block, "%s: a block was found before it was made", variant);
		else
			ck_assert_msg(!before.no_block && before.found_variable == after.variable,
			              "%s: the block was not there from the start", variant);
	}
}

UNIT_TEST(a_program_has_its_block_and_errno_however_it_is_linked)
{
	static const char *const builds[][2] = {
		{ "gcc", "gcc -fPIE -pie" },  { "gcc", "gcc -fno-PIE -no-pie" },  { "gcc", "gcc -static" },
		{ "gcc", "gcc -static-pie" }, { "gcc", "gcc -Wl,-z,now" },        { "gcc ld.lld", "gcc -fuse-ld=lld" },
		{ "musl-gcc", "musl-gcc" },   { "musl-gcc", "musl-gcc -static" },
	};
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		struct subject subject;
		if (!has_tools(builds[i][0]))
			continue;
		enter_folder(&subject);
		compile(program_source, builds[i][1], "program");
		start(&subject, "exec ./program");
		check_round(&subject, "./program", ALWAYS_THERE, builds[i][1]);
		finish(&subject);
	}
}

#ifdef __aarch64__
#define BY_CALL "-mtls-dialect=trad"
#define BY_DESCRIPTOR "-mtls-dialect=desc"
#else
#define BY_CALL "-mtls-dialect=gnu"
#define BY_DESCRIPTOR "-mtls-dialect=gnu2"
#endif

/* With glibc the second library gets the first one's id, under which the main thread still has the old block. */
UNIT_TEST(a_loaded_library_has_its_block_in_each_model)
{
	static const struct {
		const char *compiler, *program_flags, *flags;
		enum block_is block;
	} builds[] = {
		{ "gcc", "", "-DLINKAGE= -ftls-model=global-dynamic " BY_CALL, MADE_ON_USE },
		{ "gcc", "", "-DLINKAGE=static -ftls-model=local-dynamic -Wl,-z,now " BY_CALL, MADE_ON_USE },
		{ "gcc", "", "-DLINKAGE= -ftls-model=initial-exec", ALWAYS_THERE },
		{ "gcc", "", "-DLINKAGE=static -ftls-model=initial-exec", ALWAYS_THERE },
		{ "gcc", "", "-DLINKAGE=static " BY_DESCRIPTOR, ALWAYS_THERE },
		/* The program's variables take the place of the library's. */
		{ "gcc", "-rdynamic", "-DLINKAGE= -ftls-model=global-dynamic", NOT_FOUND },
		{ "musl-gcc", "", "-DLINKAGE=static -ftls-model=local-dynamic " BY_CALL, ALWAYS_THERE },
		{ "musl-gcc", "", "-DLINKAGE= -ftls-model=global-dynamic " BY_CALL, NOT_FOUND },
	};
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		struct subject subject;
		if (!has_tools(builds[i].compiler))
			continue;
		AUTO_FREE char *program = xprintf("%s -DLOADS %s", builds[i].compiler, builds[i].program_flags);
		AUTO_FREE char *library = xprintf("%s -shared -fPIC %s", builds[i].compiler, builds[i].flags);
		enter_folder(&subject);
		compile(program_source, program, "program");
		compile(library_source, library, "one.so");
		compile(library_source, library, "two.so");
		start(&subject, "exec ./program ./one.so ./two.so");
		check_round(&subject, "./one.so", builds[i].block, library);
		check_round(&subject, "./two.so", builds[i].block, library);
		finish(&subject);
	}
}

UNIT_TEST(errno_is_found_from_libc_itself)
{
	struct subject subject;
	enter_folder(&subject);
	compile(program_source, "gcc -DLOADS", "program");
	start(&subject, "exec ./program libc.so.6 libm.so.6");
	check_round(&subject, "libc.so.6", NOT_ASKED, "libc");
	check_round(&subject, "libm.so.6", NOT_ASKED, "libm");
	finish(&subject);
}

UNIT_TEST(errno_is_not_looked_for_in_a_file_that_only_stands_in_for_libc)
{
	struct subject subject;
	enter_folder(&subject);
	compile(program_source, "gcc -fPIE -pie", "program");
	compile("void __cxa_finalize(void *file) {}", "gcc -shared -fPIC", "one.so");
	start(&subject, "LD_PRELOAD=./one.so exec ./program");
	for (int stop = 0; stop < 4; stop++)
		ck_assert_ptr_nonnull(next_stop(&subject, subject.program).no_errno);
	finish(&subject);
}
