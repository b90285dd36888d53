/* Answers each byte of input with the count of an SDT probe's semaphore. */
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <sys/sdt.h>
#include <unistd.h>

__attribute__((section(".probes"))) volatile unsigned short shop_sale_semaphore;

int main(void)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("ready %d\n", getpid());
	for (char byte; read(0, &byte, 1) == 1;) {
		DTRACE_PROBE1(shop, sale, byte);
		printf("%d\n", shop_sale_semaphore);
	}
	return 0;
}
