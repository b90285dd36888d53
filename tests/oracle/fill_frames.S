/*
 * With -pg -mfentry, each function calls this before it makes its frame. It sets what -ftrivial-auto-var-init leaves
 * unset, such as a variable whose declaration a goto jumps past.
 */
	.globl __fentry__
__fentry__:
	mov $-4096, %r11
1:	movq $(FRAME_FILL), (%rsp, %r11)
	add $8, %r11
	jnz 1b
	ret

	.section .note.GNU-stack, "", @progbits
