/* Opens each file that it is given, from a function of its own. */
#include <fcntl.h>
#include <unistd.h>

__attribute__((noinline)) static void visit(const char *path)
{
	close(open(path, O_RDONLY));
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		visit(argv[i]);
	return 0;
}
