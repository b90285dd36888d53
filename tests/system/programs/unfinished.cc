/* Leaves calls unfinished in the way that argv[1] names. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <exception>
#include <stdexcept>
#include <string>

#include "fixture.h"

namespace shop {
template <class T> struct Refused {
};
}

static sigjmp_buf target;
static std::exception_ptr kept;
static ucontext_t home, away;
static int ready[2];

extern "C" int step(const char *what, int depth);

struct Tidy {
	OPAQUE ~Tidy()
	{
		try {
			step("int", 0);
		} catch (int) {
		}
	}
};

OPAQUE void act(const std::string &what)
{
	if (what == "range")
		throw std::out_of_range("range");
	if (what == "template")
		throw shop::Refused<long>();
	if (what == "int")
		throw 7;
	if (what == "again")
		throw;
	if (what == "kept")
		std::rethrow_exception(kept);
	if (what == "tidy") {
		Tidy tidy;
		throw std::runtime_error("tidy");
	}
	if (what == "jump")
		siglongjmp(target, 1);
	if (what == "signal")
		raise(SIGUSR1);
	if (what == "yield")
		swapcontext(&away, &home);
	if (what == "thread")
		pthread_exit(nullptr);
	if (what == "crash")
		*(volatile int *)8 = 0;
	if (what == "exit")
		_exit(3);
	if (what == "exec")
		execl("/bin/true", "true", nullptr);
	if (what == "hang" && write(ready[1], "", 1) == 1)
		pause();
	if (what == "nap")
		usleep(100000);
}

extern "C" OPAQUE int step(const char *what, int depth)
{
	if (depth)
		step(what, depth - 1);
	else
		act(what);
	return sink = depth;
}

OPAQUE void catching(const char *what, int depth)
{
	try {
		step(what, depth);
	} catch (...) {
		kept = std::current_exception();
	}
}

static void *run_step(void *what)
{
	step((const char *)what, 0);
	return nullptr;
}

static pthread_t start(const char *what)
{
	pthread_t thread;
	pthread_create(&thread, nullptr, run_step, (void *)what);
	return thread;
}

static void start_hanging()
{
	char byte;
	if (pipe(ready) || (start("hang"), read(ready[0], &byte, 1)) != 1)
		_exit(1);
}

static void throw_all()
{
	catching("range", 1);
	catching("kept", 0);
	catching("template", 0);
	try {
		throw std::length_error("again");
	} catch (...) {
		catching("again", 0);
	}
	catching("tidy", 0);
}

static void jump_from_another_stack()
{
	static char other_stack[1 << 16];
	stack_t stack = { other_stack, 0, sizeof(other_stack) };
	struct sigaction action = {};
	action.sa_handler = [](int) { siglongjmp(target, 1); };
	action.sa_flags = SA_ONSTACK;
	sigaltstack(&stack, nullptr);
	sigaction(SIGUSR1, &action, nullptr);
	if (!sigsetjmp(target, 1))
		step("signal", 0);
}

/* The coroutine's call is open while the others are left, and on a stack just below theirs. */
static void *leave_around_a_coroutine(void *stack)
{
	getcontext(&away);
	away.uc_stack = { stack, 0, 1 << 18 };
	away.uc_link = &home;
	makecontext(&away, [] { step("yield", 0); }, 0);
	swapcontext(&home, &away);
	throw_all();
	if (!sigsetjmp(target, 1))
		step("jump", 1);
	swapcontext(&home, &away);
	jump_from_another_stack();
	return nullptr;
}

static void leave_in_every_way()
{
	alignas(4096) static char stacks[2][1 << 18];
	pthread_attr_t attributes;
	pthread_t thread;
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stacks[1], sizeof(stacks[1]));
	pthread_create(&thread, &attributes, leave_around_a_coroutine, stacks[0]);
	pthread_join(thread, nullptr);
}

int main(int, char **argv)
{
	std::string how = argv[1];
	if (how == "leave" || how == "crash")
		leave_in_every_way();
	if (how == "crash") {
		step("nap", 0);
		pthread_join(start("thread"), nullptr);
		start_hanging();
		pthread_join(start("crash"), nullptr);
	}
	if (how == "children") {
		for (const char *what : { "exec", "hang" }) {
			char byte;
			int child = pipe(ready) ? -1 : fork();
			if (!child) {
				close(1), close(2), alarm(5);
				step(what, 0);
			}
			if (*what == 'e' ? wait(nullptr) != child : read(ready[0], &byte, 1) != 1)
				return 1;
		}
		step("nap", 0);
		step("exit", 1);
	}
	return 1;
}
