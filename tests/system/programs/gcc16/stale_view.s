# What gcc 16.2 makes of this p.c, with -g -O2 -S:
#
#  1  /* gcc 16 keeps only the last of two notes on `left` at one address, so at line 7's first view it is stale. */
#  2  volatile int sink = 1000;
#  3  __attribute__((noipa)) int bytes(unsigned left)
#  4  {
#  5  	int count = 0;
#  6  	left--;
#  7  	while (left >= 256) { count++; left >>= 8; }
#  8  	return count + left;
#  9  }
# 10  int main(void)
# 11  {
# 12  	return bytes(sink) == 0;
# 13  }
	.file	"p.c"
	.text
.Ltext0:
	.file 0 "." "p.c"
	.p2align 4
	.globl	bytes
	.type	bytes, @function
bytes:
.LVL0:
.LFB0:
	.file 1 "p.c"
	.loc 1 4 1 view -0
	.cfi_startproc
	.loc 1 5 2 view .LVU1
	.loc 1 6 2 view .LVU2
	.loc 1 6 6 is_stmt 0 view .LVU3
	leal	-1(%rdi), %eax
	.loc 1 7 2 is_stmt 1 view .LVU4
.LVL1:
	.loc 1 7 14 discriminator 2 view .LVU5
	cmpl	$255, %eax
	jbe	.L2
	.loc 1 5 6 is_stmt 0 view .LVU6
	xorl	%edx, %edx
.LVL2:
	.loc 1 5 6 view .LVU7
	.p2align 4
	.p2align 4
	.p2align 3
.L3:
.LVL3:
	.loc 1 7 24 is_stmt 1 discriminator 1 view .LVU8
	.loc 1 7 38 is_stmt 0 discriminator 1 view .LVU9
	shrl	$8, %eax
.LVL4:
	.loc 1 7 29 discriminator 1 view .LVU10
	addl	$1, %edx
.LVL5:
	.loc 1 7 33 is_stmt 1 discriminator 1 view .LVU11
	.loc 1 7 14 discriminator 2 view .LVU12
	cmpl	$255, %eax
	ja	.L3
	.loc 1 8 15 is_stmt 0 view .LVU13
	addl	%edx, %eax
.LVL6:
.L2:
	.loc 1 8 2 is_stmt 1 view .LVU14
	.loc 1 9 1 is_stmt 0 view .LVU15
	ret
	.cfi_endproc
.LFE0:
	.size	bytes, .-bytes
	.section	.text.startup,"ax",@progbits
	.p2align 4
	.globl	main
	.type	main, @function
main:
.LFB1:
	.loc 1 11 1 is_stmt 1 view -0
	.cfi_startproc
	.loc 1 12 2 view .LVU17
	.loc 1 11 1 is_stmt 0 view .LVU18
	subq	$8, %rsp
	.cfi_def_cfa_offset 16
	.loc 1 12 9 view .LVU19
	movl	sink(%rip), %edi
	call	bytes
.LVL7:
	.loc 1 12 21 discriminator 1 view .LVU20
	testl	%eax, %eax
	sete	%al
	.loc 1 13 1 view .LVU21
	addq	$8, %rsp
	.cfi_def_cfa_offset 8
	.loc 1 12 21 discriminator 1 view .LVU22
	movzbl	%al, %eax
	.loc 1 13 1 view .LVU23
	ret
	.cfi_endproc
.LFE1:
	.size	main, .-main
	.globl	sink
	.data
	.align 4
	.type	sink, @object
	.size	sink, 4
sink:
	.long	1000
	.text
.Letext0:
	.section	.debug_info,"",@progbits
.Ldebug_info0:
	.long	0xce
	.value	0x5
	.byte	0x1
	.byte	0x8
	.long	.Ldebug_abbrev0
	.uleb128 0x2
	.long	.LASF7
	.byte	0x1d
	.byte	0x3
	.long	0x313ee
	.long	.LASF0
	.long	.LASF1
	.long	.LLRL2
	.quad	0
	.long	.Ldebug_line0
	.uleb128 0x3
	.long	.LASF4
	.byte	0x1
	.byte	0x2
	.byte	0xe
	.long	0x4c
	.uleb128 0x9
	.byte	0x3
	.quad	sink
	.uleb128 0x4
	.byte	0x4
	.byte	0x5
	.string	"int"
	.uleb128 0x5
	.long	0x45
	.uleb128 0x1
	.long	.LASF2
	.byte	0xa
	.byte	0x5
	.long	0x45
	.quad	.LFB1
	.quad	.LFE1-.LFB1
	.uleb128 0x1
	.byte	0x9c
	.long	0x80
	.uleb128 0x6
	.quad	.LVL7
	.long	0x80
	.byte	0
	.uleb128 0x1
	.long	.LASF3
	.byte	0x3
	.byte	0x1c
	.long	0x45
	.quad	.LFB0
	.quad	.LFE0-.LFB0
	.uleb128 0x1
	.byte	0x9c
	.long	0xca
	.uleb128 0x7
	.long	.LASF8
	.byte	0x1
	.byte	0x3
	.byte	0x2b
	.long	0xca
	.long	.LLST0
	.long	.LVUS0
	.uleb128 0x8
	.long	.LASF5
	.byte	0x1
	.byte	0x5
	.byte	0x6
	.long	0x45
	.long	.LLST1
	.long	.LVUS1
	.byte	0
	.uleb128 0x9
	.byte	0x4
	.byte	0x7
	.long	.LASF6
	.byte	0
	.section	.debug_abbrev,"",@progbits
.Ldebug_abbrev0:
	.uleb128 0x1
	.uleb128 0x2e
	.byte	0x1
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0x21
	.sleb128 1
	.uleb128 0x3b
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x27
	.uleb128 0x19
	.uleb128 0x49
	.uleb128 0x13
	.uleb128 0x11
	.uleb128 0x1
	.uleb128 0x12
	.uleb128 0x7
	.uleb128 0x40
	.uleb128 0x18
	.uleb128 0x7a
	.uleb128 0x19
	.uleb128 0x1
	.uleb128 0x13
	.byte	0
	.byte	0
	.uleb128 0x2
	.uleb128 0x11
	.byte	0x1
	.uleb128 0x25
	.uleb128 0xe
	.uleb128 0x13
	.uleb128 0xb
	.uleb128 0x90
	.uleb128 0xb
	.uleb128 0x91
	.uleb128 0x6
	.uleb128 0x3
	.uleb128 0x1f
	.uleb128 0x1b
	.uleb128 0x1f
	.uleb128 0x55
	.uleb128 0x17
	.uleb128 0x11
	.uleb128 0x1
	.uleb128 0x10
	.uleb128 0x17
	.byte	0
	.byte	0
	.uleb128 0x3
	.uleb128 0x34
	.byte	0
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0xb
	.uleb128 0x3b
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x49
	.uleb128 0x13
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x2
	.uleb128 0x18
	.byte	0
	.byte	0
	.uleb128 0x4
	.uleb128 0x24
	.byte	0
	.uleb128 0xb
	.uleb128 0xb
	.uleb128 0x3e
	.uleb128 0xb
	.uleb128 0x3
	.uleb128 0x8
	.byte	0
	.byte	0
	.uleb128 0x5
	.uleb128 0x35
	.byte	0
	.uleb128 0x49
	.uleb128 0x13
	.byte	0
	.byte	0
	.uleb128 0x6
	.uleb128 0x48
	.byte	0
	.uleb128 0x7d
	.uleb128 0x1
	.uleb128 0x7f
	.uleb128 0x13
	.byte	0
	.byte	0
	.uleb128 0x7
	.uleb128 0x5
	.byte	0
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0xb
	.uleb128 0x3b
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x49
	.uleb128 0x13
	.uleb128 0x2
	.uleb128 0x17
	.uleb128 0x2137
	.uleb128 0x17
	.byte	0
	.byte	0
	.uleb128 0x8
	.uleb128 0x34
	.byte	0
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0xb
	.uleb128 0x3b
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x49
	.uleb128 0x13
	.uleb128 0x2
	.uleb128 0x17
	.uleb128 0x2137
	.uleb128 0x17
	.byte	0
	.byte	0
	.uleb128 0x9
	.uleb128 0x24
	.byte	0
	.uleb128 0xb
	.uleb128 0xb
	.uleb128 0x3e
	.uleb128 0xb
	.uleb128 0x3
	.uleb128 0xe
	.byte	0
	.byte	0
	.byte	0
	.section	.debug_loclists,"",@progbits
	.long	.Ldebug_loc3-.Ldebug_loc2
.Ldebug_loc2:
	.value	0x5
	.byte	0x8
	.byte	0
	.long	0
.Ldebug_loc0:
.LVUS0:
	.uleb128 0
	.uleb128 .LVU5
	.uleb128 .LVU5
	.uleb128 .LVU10
	.uleb128 .LVU12
	.uleb128 .LVU14
.LLST0:
	.byte	0x6
	.quad	.LVL0
	.byte	0x4
	.uleb128 .LVL0-.LVL0
	.uleb128 .LVL1-.LVL0
	.uleb128 0x1
	.byte	0x55
	.byte	0x4
	.uleb128 .LVL1-.LVL0
	.uleb128 .LVL4-.LVL0
	.uleb128 0x1
	.byte	0x50
	.byte	0x4
	.uleb128 .LVL5-.LVL0
	.uleb128 .LVL6-.LVL0
	.uleb128 0x1
	.byte	0x50
	.byte	0
.LVUS1:
	.uleb128 .LVU2
	.uleb128 .LVU7
	.uleb128 .LVU8
	.uleb128 .LVU14
.LLST1:
	.byte	0x6
	.quad	.LVL0
	.byte	0x4
	.uleb128 .LVL0-.LVL0
	.uleb128 .LVL2-.LVL0
	.uleb128 0x2
	.byte	0x30
	.byte	0x9f
	.byte	0x4
	.uleb128 .LVL3-.LVL0
	.uleb128 .LVL6-.LVL0
	.uleb128 0x1
	.byte	0x51
	.byte	0
.Ldebug_loc3:
	.section	.debug_aranges,"",@progbits
	.long	0x3c
	.value	0x2
	.long	.Ldebug_info0
	.byte	0x8
	.byte	0
	.value	0
	.value	0
	.quad	.Ltext0
	.quad	.Letext0-.Ltext0
	.quad	.LFB1
	.quad	.LFE1-.LFB1
	.quad	0
	.quad	0
	.section	.debug_rnglists,"",@progbits
.Ldebug_ranges0:
	.long	.Ldebug_ranges3-.Ldebug_ranges2
.Ldebug_ranges2:
	.value	0x5
	.byte	0x8
	.byte	0
	.long	0
.LLRL2:
	.byte	0x7
	.quad	.Ltext0
	.uleb128 .Letext0-.Ltext0
	.byte	0x7
	.quad	.LFB1
	.uleb128 .LFE1-.LFB1
	.byte	0
.Ldebug_ranges3:
	.section	.debug_line,"",@progbits
.Ldebug_line0:
	.section	.debug_str,"MS",@progbits,1
.LASF5:
	.string	"count"
.LASF6:
	.string	"unsigned int"
.LASF2:
	.string	"main"
.LASF8:
	.string	"left"
.LASF3:
	.string	"bytes"
.LASF4:
	.string	"sink"
.LASF7:
	.string	"GNU C17 16.2.0 -mtune=generic -march=x86-64 -g -O2 -std=gnu17"
	.section	.debug_line_str,"MS",@progbits,1
.LASF0:
	.string	"p.c"
.LASF1:
	.string	"."
	.ident	"GCC: (conda-forge gcc 16.2.0-7) 16.2.0"
	.section	.note.GNU-stack,"",@progbits
