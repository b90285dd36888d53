/* Functions whose second instruction is entered from elsewhere, each in another way. A jump at the first would cover it. */
#include <stdio.h>

#define FUNCTION(name) ".globl " #name "\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n"
#define END(name) ".cfi_endproc\n.size " #name ", . - " #name "\n"
/* Gives 1 + n from its start, and n from its label. */
#define ENTERED(name) FUNCTION(name) "inc %edi\n.L" #name ": mov %edi, %eax\nnop\nret\n" END(name)
#define FAR ".skip 300, 0xcc\n"

__asm__(".text\n" ENTERED(by_short_jump) FUNCTION(short_jump) "jmp .Lby_short_jump\n" END(short_jump)

        FAR ENTERED(by_long_jump) FAR FUNCTION(long_jump) "jmp .Lby_long_jump\n" END(long_jump)

        FAR ENTERED(by_address) FAR FUNCTION(address) "lea .Lby_address(%rip), %rax\njmp *%rax\n" END(address)

        FAR ENTERED(by_pointer) FAR FUNCTION(pointer) "jmp *.Lpointer(%rip)\n" END(pointer)

        FAR ENTERED(by_table) FAR FUNCTION(table) "lea .Ltable(%rip), %rdx\nmovslq 4(%rdx), %rax\n"
                                                  "add %rdx, %rax\njmp *%rax\n" END(table)

        FAR FUNCTION(by_offset) "inc %edi\ntest %esi, %esi\njz 1f\nlea by_offset(%rip), %rax\nadd %rsi, %rax\n"
                                "xor %esi, %esi\njmp *%rax\n1: mov %edi, %eax\nret\n" END(by_offset)

        FAR FUNCTION(by_exception) ".cfi_personality 0x9b, .Lpersonality\n.cfi_lsda 0x1b, .Llsda\n"
                                   "push %rbx\n.cfi_def_cfa_offset 16\n.Lcall: call thrower\n"
                                   ".globl before_pad\nbefore_pad: xor %eax, %eax\n"
                                   ".Lpad: mov %rax, %rdi\ntest %rax, %rax\njz 1f\ncall _Unwind_Resume@PLT\n"
                                   "1: pop %rbx\nret\n" END(by_exception)

        ".section .gcc_except_table, \"a\"\n.Llsda: .byte 0xff, 0xff, 1, 8\n"
        ".uleb128 .Lcall - by_exception, before_pad - .Lcall, .Lpad - by_exception, 0\n.uleb128 .Lpad - by_exception, 16, 0, 0\n"
        ".section .rodata\n.balign 4\n.Ltable: .long by_table - .Ltable, .Lby_table - .Ltable\n"
        ".data\n.balign 8\n.Lpointer: .quad .Lby_pointer\n.Lpersonality: .quad __gxx_personality_v0\n.text");

extern "C" {
int by_short_jump(int), by_long_jump(int), by_address(int), by_pointer(int), by_table(int), by_offset(int, long);
int short_jump(int), long_jump(int), address(int), pointer(int), table(int);
void by_exception(bool);

void thrower(bool throws)
{
	if (throws)
		throw 1;
}
}

int main()
{
	int sum = by_short_jump(0) + by_long_jump(0) + by_address(0) + by_pointer(0) + by_table(0) + by_offset(0, 0);
	sum += short_jump(10) + long_jump(10) + address(10) + pointer(10) + table(10) + by_offset(9, 2);
	by_exception(false);
	try {
		by_exception(true);
	} catch (int thrown) {
		sum += 100 * thrown;
	}
	printf("%d\n", sum);
}
