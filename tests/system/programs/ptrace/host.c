/* Loads and unloads ./plugin.so twice, and calls it from two threads. */
#include <dlfcn.h>
#include <pthread.h>

static void (*bump)(int n);

static void *work(void *unused)
{
	bump(20);
	return unused;
}

int main(void)
{
	for (int round = 1; round <= 2; round++) {
		void *plugin = dlopen("./plugin.so", RTLD_NOW);
		pthread_t thread;
		bump = (void (*)(int))dlsym(plugin, "bump");
		bump(round);
		pthread_create(&thread, NULL, work, NULL);
		pthread_join(thread, NULL);
		dlclose(plugin);
	}
	return 0;
}
