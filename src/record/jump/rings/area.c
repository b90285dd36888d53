/*
 * Each area starts with the recorder's id, and is on its list of robust futexes: so the kernel tells every process when
 * the recorder dies, however it does. The list's links are out of the program's reach, in a page of ours just before.
 *
 *     | our own page  ...  link | recorder, the rest of the header | block | block | ...
 */
#include "record/jump/rings/area.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <utlist.h>

#include "base/proc.h"
#include "record/inferior/inject.h"
#include "record/inferior/memory.h"

/* Only what is written takes memory. But all of it counts against a limit on the address space. */
enum { MOST_THREADS = 1024, SHARE_OF_LIMIT = 64 };

static struct area *areas;
static size_t area_count;
static struct robust_list_head robust = { .list.next = &robust.list, .futex_offset = sizeof(struct robust_list) };
static uint32_t no_child_has_stopped;

static struct robust_list *link_of(const struct area *area)
{
	return (struct robust_list *)area->header - 1;
}

static void on_child(int signal)
{
	(void)signal;
	SHARED_PUT(no_child_has_stopped, false);
}

static void enlist(struct area *area)
{
	if (!areas) {
		syscall(SYS_set_robust_list, &robust, sizeof(robust));
		sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = on_child }, NULL);
	}
	link_of(area)->next = robust.list.next;
	SHARED_PUT(robust.list.next, link_of(area));
	DL_PREPEND2(areas, area, previous, next);
	area_count++;
	SHARED_PUT(area->header->recorder, (uint32_t)gettid());
}

static int64_t call(struct tracer *tracer, struct task *task, long number, uint64_t first, uint64_t second,
                    uint64_t third)
{
	return task_call(tracer, task, (struct system_call){ .number = number, .arguments = { first, second, third } });
}

/* The name is lent a place on the stack. */
static int64_t create_file(struct tracer *tracer, struct task *task)
{
	struct thread_registers general;
	char lent[sizeof(AREA_NAME)];
	if (!task_get_registers(tracer, task, &general))
		return -ESRCH;
	uint64_t name = *tracer->live->general(&general, tracer->arch->sp) - sizeof(lent);
	if (!space_read(task->space, name, lent, sizeof(lent)) ||
	    !space_write(task->space, name, AREA_NAME, sizeof(lent)))
		return -EFAULT;
	int64_t file = call(tracer, task, SYS_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING, 0);
	space_write(task->space, name, lent, sizeof(lent));
	return file;
}

/* The seals keep the program from cutting the file short under us. */
static struct area_header *map_ours(pid_t tid, int64_t their_file, uint64_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int file =
		open(proc_path(&arena, tid, arena_printf(&arena, "fd/%" PRId64, their_file)), O_RDWR | O_CLOEXEC);
	if (file < 0 || ftruncate(file, (off_t)size) != 0 || fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0)
		return NULL;
	char *room = mmap(NULL, page_bytes() + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (room == MAP_FAILED)
		return NULL;
	if (mprotect(room, page_bytes(), PROT_READ | PROT_WRITE) != 0 ||
	    mmap(room + page_bytes(), size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED) {
		munmap(room, page_bytes() + size);
		return NULL;
	}
	madvise(room, page_bytes() + size, MADV_DONTDUMP);
	return (struct area_header *)(room + page_bytes());
}

static void unmap_ours(const struct area *area)
{
	munmap((char *)area->header - page_bytes(), page_bytes() + area->size);
}

/* We set the file's size, so it is our own limit on that which counts. */
static uint64_t size_for(pid_t pid)
{
	struct rlimit memory = { .rlim_cur = RLIM_INFINITY }, file = memory;
	prlimit(pid, RLIMIT_AS, NULL, &memory);
	getrlimit(RLIMIT_FSIZE, &file);
	uint64_t room = MIN(memory.rlim_cur / SHARE_OF_LIMIT, file.rlim_cur - MIN(file.rlim_cur, AREA_HEADER_SIZE));
	return AREA_HEADER_SIZE + MAX(1, MIN(room / THREAD_BLOCK_SIZE, MOST_THREADS)) * (uint64_t)THREAD_BLOCK_SIZE;
}

static const char *share(struct tracer *tracer, struct task *task, struct area *area)
{
	int64_t file = create_file(tracer, task), address = -1;
	if (file < 0)
		return file == -EPERM ? "it has a seccomp filter of its own" : "it cannot make a memfd";
	area->header = map_ours(task->tid, file, area->size);
	bool is_too_large = !area->header && errno == EFBIG;
	if (area->header)
		address = task_call(
			tracer, task,
			(struct system_call){ .number = SYS_mmap,
		                              .arguments = { area->address, area->size, PROT_READ | PROT_WRITE,
		                                             MAP_SHARED | (area->address ? MAP_FIXED : 0),
		                                             (uint64_t)file } });
	call(tracer, task, SYS_close, (uint64_t)file, 0, 0);
	if (!area->header)
		return is_too_large ? "'ulimit -f' leaves no room for its rings"
		                    : "probectl cannot map its memory, as when it is not dumpable";
	if (address < 0) {
		unmap_ours(area);
		return "it cannot map the rings";
	}
	area->address = (uint64_t)address;
	call(tracer, task, SYS_madvise, area->address, area->size, MADV_DONTDUMP);
	return NULL;
}

struct area *area_new(struct tracer *tracer, struct task *task, const struct area *inherited, const char **problem)
{
	struct area area = { .address = inherited ? inherited->address : 0,
		             .size = inherited ? inherited->size : size_for(task->pid),
		             .users = 1 };
	*problem = area_count < ROBUST_LIST_LIMIT ? share(tracer, task, &area) : "too many processes have rings";
	if (*problem)
		return NULL;
	area.header->has_filter = inherited && inherited->header->has_filter;
	area.header->has_userfaultfd =
		inherited ? inherited->header->has_userfaultfd : proc_has_open(task->tid, "anon_inode:[userfaultfd]");
	area.header->main_stack_top =
		inherited ? inherited->header->main_stack_top : proc_auxiliary_value(task->tid, AT_RANDOM);
	struct area *made = memcpy(xalloc(sizeof(area)), &area, sizeof(area));
	enlist(made);
	return made;
}

void area_release(struct area *area)
{
	if (!area || --area->users)
		return;
	SHARED_PUT(area->header->recorder, 0);
	struct robust_list *before = area == areas ? &robust.list : link_of(area->previous);
	SHARED_PUT(before->next, link_of(area)->next);
	DL_DELETE2(areas, area, previous, next);
	area_count--;
	unmap_ours(area);
	arena_free(&area->arena);
	free(area);
}

struct thread_block *area_take_block(struct area *area)
{
	_Static_assert(sizeof(struct area_header) <= AREA_HEADER_SIZE, "the blocks follow it");
	_Static_assert(sizeof(struct thread_block) == THREAD_BLOCK_SIZE, "blocks lie side by side");
	enum { PATIENCE_NS = 100 * 1000 * 1000 }; /* so soon does a waiting thread see that the recorder has died */
	uint64_t offset = AREA_HEADER_SIZE + area->blocks_used * THREAD_BLOCK_SIZE;
	struct thread_block *block;
	if (area->free_blocks.count) {
		block = area->free_blocks.items[--area->free_blocks.count];
	} else if (offset < area->size) {
		block = (struct thread_block *)((char *)area->header + offset);
		area->blocks_used++;
	} else {
		return NULL;
	}
	memset(block, 0, offsetof(struct thread_block, general));
	block->cursor = block->tail = area_address_of(area, block->ring);
	block->patience[1] = PATIENCE_NS;
	return block;
}

void area_return_block(struct area *area, struct thread_block *block)
{
	PUSH(&area->arena, &area->free_blocks, block);
}

void area_forget_pages(const struct area *area)
{
	for (size_t i = 0; i < CACHED_PAGES; i++)
		__atomic_store_n(&area->header->readable_pages[i], 0, __ATOMIC_RELAXED);
}

bool areas_have(uint64_t address)
{
	for (const struct area *area = areas; area; area = area->next)
		if (address - area->address < area->size)
			return true;
	return false;
}

void areas_abandon(void)
{
	for (const struct area *area = areas; area; area = area->next)
		SHARED_PUT(area->header->recorder, 0);
}

void areas_announce_sleep(void)
{
	for (const struct area *area = areas; area; area = area->next)
		SHARED_PUT(area->header->is_asleep, true);
}

static struct futex_waitv while_set(uint32_t *word)
{
	return (struct futex_waitv){ .val = true, .uaddr = (uintptr_t)word, .flags = FUTEX_32 };
}

static struct timespec timespec_of(uint64_t ns)
{
	enum { NS_IN_S = 1000 * 1000 * 1000 };
	return (struct timespec){ (time_t)(ns / NS_IN_S), (long)(ns % NS_IN_S) };
}

/* Linux 5.16 can wait for 128 futexes. Where that does not cover every stub, the sleep is short. */
void areas_sleep(uint64_t ns)
{
	enum { LONGEST_DEAF_NS = 250 * 1000 };
	struct futex_waitv words[FUTEX_WAITV_MAX] = { while_set(&no_child_has_stopped) };
	size_t count = 1;
	for (const struct area *area = areas; area && count < FUTEX_WAITV_MAX; area = area->next)
		words[count++] = while_set(&area->header->is_asleep);
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	bool has_slept = false;
	if (areas && count > area_count) {
		struct timespec until = timespec_of(monotonic_ns() + ns);
		no_child_has_stopped = true;
		sigprocmask(SIG_UNBLOCK, &child, NULL);
		has_slept = syscall(SYS_futex_waitv, words, count, 0, &until, CLOCK_MONOTONIC) >= 0 ||
		            (errno != ENOSYS && errno != EPERM) || !no_child_has_stopped;
		sigprocmask(SIG_BLOCK, &child, NULL);
	}
	struct timespec time = timespec_of(areas ? MIN(ns, LONGEST_DEAF_NS) : ns);
	if (!has_slept)
		sigtimedwait(&child, NULL, &time);
	for (const struct area *area = areas; area; area = area->next)
		SHARED_PUT(area->header->is_asleep, false);
}

void thread_block_wake(struct thread_block *block)
{
	if (SHARED_GET(block->is_waiting)) {
		SHARED_PUT(block->is_waiting, false);
		syscall(SYS_futex, &block->is_waiting, FUTEX_WAKE, 1);
	}
}
