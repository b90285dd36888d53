/* Lines that gcc puts on the padding before a loop, in a leaf function whose table is in the red zone. */
#include <stdio.h>

#include "fixture.h"

OPAQUE long weigh(const unsigned char *at, const unsigned char *end, long total, long bias)
{
	long weights[4] = { total, total + 1, bias, bias };
	const int mask = 3;
	do
		total += weights[*at & mask];
	while (++at != end);
	return total;
}

/* Nothing but padding comes before the loop. */
__asm__(".text\n.globl spin\n.type spin, @function\nspin:\n.cfi_startproc\n"
        ".byte 0x0f, 0x1f, 0x44, 0, 0\n"
        ".byte 0x66, 0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0\n"
        "1: dec %rdi\njnz 1b\nret\n.cfi_endproc\n.size spin, . - spin\n");
void spin(long turns);

/* The same without call frame information, and a nop that is always jumped over. */
__asm__(".globl bare\n.type bare, @function\nbare: .byte 0x0f, 0x1f, 0x44, 0, 0\n"
        "1: dec %rdi\njnz 1b\nret\n.size bare, . - bare\n"
        ".globl skip\n.type skip, @function\nskip: xor %eax, %eax\njz 1f\n.byte 0x0f, 0x1f, 0x44, 0, 0\n"
        "1: ret\n.size skip, . - skip\n");
void bare(long turns), skip(void);

int main(void)
{
	static const unsigned char text[] = "padding!";
	for (long i = 1; i <= 3; i++) {
		spin(i * 5);
		bare(i * 5);
		skip();
		printf("%ld\n", weigh(text, text + 8, i, 7));
	}
	return 0;
}
