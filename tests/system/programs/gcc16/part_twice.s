# What gcc 16.2 makes of this p.c, with -g -O2 -S:
#
#  1  /* gcc 16 splits `note`, inlines the part back, and marks line 8 twice: outside the part and inside it. */
#  2  volatile int sink;
#  3  __attribute__((noipa)) void put(int v) { sink = v; }
#  4  void note(int n)
#  5  {
#  6  	if (n == 0)
#  7  		return;
#  8  	put(n);
#  9  	put(n + 1); put(n + 2); put(n + 3); put(n + 4); put(n + 5); put(n + 6); put(n + 7); put(n + 8);
# 10  }
# 11  void (*volatile indirect)(int) = note;
# 12  int main(void)
# 13  {
# 14  	indirect(5);
# 15  	return 0;
# 16  }
	.file	"p.c"
	.text
.Ltext0:
	.file 0 "." "p.c"
	.p2align 4
	.globl	put
	.type	put, @function
put:
.LVL0:
.LFB0:
	.file 1 "p.c"
	.loc 1 3 40 view -0
	.cfi_startproc
	.loc 1 3 42 view .LVU1
	.loc 1 3 47 is_stmt 0 view .LVU2
	movl	%edi, sink(%rip)
	.loc 1 3 52 view .LVU3
	ret
	.cfi_endproc
.LFE0:
	.size	put, .-put
	.p2align 4
	.globl	note
	.type	note, @function
note:
.LVL1:
.LFB1:
	.loc 1 5 1 is_stmt 1 view -0
	.cfi_startproc
	.loc 1 6 2 view .LVU5
	.loc 1 6 5 is_stmt 0 view .LVU6
	testl	%edi, %edi
	jne	.L8
	ret
	.p2align 4,,10
	.p2align 3
.L8:
	.loc 1 5 1 view .LVU7
	pushq	%rbx
	.cfi_def_cfa_offset 16
	.cfi_offset 3, -16
	movl	%edi, %ebx
	.loc 1 8 2 is_stmt 1 view .LVU8
.LVL2:
.LBB4:
.LBI4:
	.loc 1 4 6 view .LVU9
.LBB5:
	.loc 1 8 2 view .LVU10
	call	put
.LVL3:
	.loc 1 9 2 view .LVU11
	leal	1(%rbx), %edi
	call	put
.LVL4:
	.loc 1 9 14 discriminator 1 view .LVU12
	leal	2(%rbx), %edi
	call	put
.LVL5:
	.loc 1 9 26 discriminator 2 view .LVU13
	leal	3(%rbx), %edi
	call	put
.LVL6:
	.loc 1 9 38 discriminator 3 view .LVU14
	leal	4(%rbx), %edi
	call	put
.LVL7:
	.loc 1 9 50 discriminator 4 view .LVU15
	leal	5(%rbx), %edi
	call	put
.LVL8:
	.loc 1 9 62 discriminator 5 view .LVU16
	leal	6(%rbx), %edi
	call	put
.LVL9:
	.loc 1 9 74 discriminator 6 view .LVU17
	leal	7(%rbx), %edi
	call	put
.LVL10:
	.loc 1 9 86 discriminator 7 view .LVU18
	leal	8(%rbx), %edi
.LBE5:
.LBE4:
	.loc 1 10 1 is_stmt 0 view .LVU19
	popq	%rbx
	.cfi_restore 3
	.cfi_def_cfa_offset 8
.LVL11:
.LBB7:
.LBB6:
	.loc 1 9 86 discriminator 7 view .LVU20
	jmp	put
.LVL12:
	.loc 1 9 86 discriminator 7 view .LVU21
.LBE6:
.LBE7:
	.cfi_endproc
.LFE1:
	.size	note, .-note
	.section	.text.startup,"ax",@progbits
	.p2align 4
	.globl	main
	.type	main, @function
main:
.LFB2:
	.loc 1 13 1 is_stmt 1 view -0
	.cfi_startproc
	.loc 1 14 2 view .LVU23
	.loc 1 13 1 is_stmt 0 view .LVU24
	subq	$8, %rsp
	.cfi_def_cfa_offset 16
	.loc 1 14 2 view .LVU25
	movl	$5, %edi
	call	*indirect(%rip)
.LVL13:
	.loc 1 15 2 is_stmt 1 view .LVU26
	.loc 1 16 1 is_stmt 0 view .LVU27
	xorl	%eax, %eax
	addq	$8, %rsp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
.LFE2:
	.size	main, .-main
	.globl	indirect
	.section	.data.rel.local,"aw"
	.align 8
	.type	indirect, @object
	.size	indirect, 8
indirect:
	.quad	note
	.globl	sink
	.bss
	.align 4
	.type	sink, @object
	.size	sink, 4
sink:
	.zero	4
	.text
.Letext0:
	.section	.debug_info,"",@progbits
.Ldebug_info0:
	.long	0x20c
	.value	0x5
	.byte	0x1
	.byte	0x8
	.long	.Ldebug_abbrev0
	.uleb128 0x6
	.long	.LASF4
	.byte	0x1d
	.byte	0x3
	.long	0x313ee
	.long	.LASF0
	.long	.LASF1
	.long	.LLRL3
	.quad	0
	.long	.Ldebug_line0
	.uleb128 0x3
	.long	.LASF2
	.byte	0x2
	.byte	0xe
	.long	0x4b
	.uleb128 0x9
	.byte	0x3
	.quad	sink
	.uleb128 0x7
	.byte	0x4
	.byte	0x5
	.string	"int"
	.uleb128 0x4
	.long	0x44
	.uleb128 0x8
	.long	0x5b
	.uleb128 0x9
	.long	0x44
	.byte	0
	.uleb128 0x3
	.long	.LASF3
	.byte	0xb
	.byte	0x11
	.long	0x76
	.uleb128 0x9
	.byte	0x3
	.quad	indirect
	.uleb128 0xa
	.byte	0x8
	.long	0x50
	.uleb128 0x4
	.long	0x70
	.uleb128 0xb
	.long	.LASF5
	.byte	0x1
	.byte	0xc
	.byte	0x5
	.long	0x44
	.quad	.LFB2
	.quad	.LFE2-.LFB2
	.uleb128 0x1
	.byte	0x9c
	.long	0xad
	.uleb128 0xc
	.quad	.LVL13
	.uleb128 0x1
	.uleb128 0x1
	.byte	0x55
	.uleb128 0x1
	.byte	0x35
	.byte	0
	.byte	0
	.uleb128 0xd
	.long	.LASF6
	.byte	0x1
	.byte	0x4
	.byte	0x6
	.byte	0x1
	.long	0xc5
	.uleb128 0xe
	.string	"n"
	.byte	0x1
	.byte	0x4
	.byte	0xf
	.long	0x44
	.byte	0
	.uleb128 0xf
	.string	"put"
	.byte	0x1
	.byte	0x3
	.byte	0x1d
	.quad	.LFB0
	.quad	.LFE0-.LFB0
	.uleb128 0x1
	.byte	0x9c
	.long	0xf0
	.uleb128 0x10
	.string	"v"
	.byte	0x1
	.byte	0x3
	.byte	0x25
	.long	0x44
	.uleb128 0x1
	.byte	0x55
	.byte	0
	.uleb128 0x11
	.long	0xad
	.quad	.LFB1
	.quad	.LFE1-.LFB1
	.uleb128 0x1
	.byte	0x9c
	.uleb128 0x5
	.long	0xba
	.long	.LLST0
	.long	.LVUS0
	.uleb128 0x12
	.long	0xad
	.quad	.LBI4
	.byte	.LVU9
	.long	.LLRL1
	.byte	0x1
	.byte	0x4
	.byte	0x6
	.uleb128 0x5
	.long	0xba
	.long	.LLST2
	.long	.LVUS2
	.uleb128 0x2
	.quad	.LVL3
	.long	0xc5
	.long	0x14e
	.uleb128 0x1
	.uleb128 0x1
	.byte	0x55
	.uleb128 0x2
	.byte	0x73
	.sleb128 0
	.byte	0
	.uleb128 0x2
	.quad	.LVL4
	.long	0xc5
	.long	0x166
	.uleb128 0x1
	.uleb128 0x1
	.byte	0x55
	.uleb128 0x2
	.byte	0x73
	.sleb128 1
	.byte	0
	.uleb128 0x2
	.quad	.LVL5
	.long	0xc5
	.long	0x17e
	.uleb128 0x1
	.uleb128 0x1
	.byte	0x55
	.uleb128 0x2
	.byte	0x73
	.sleb128 2
	.byte	0
	.uleb128 0x2
	.quad	.LVL6
	.long	0xc5
	.long	0x196
	.uleb128 0x1
	.uleb128 0x1
	.byte	0x55
	.uleb128 0x2
	.byte	0x73
	.sleb128 3
	.byte	0
	.uleb128 0x2
	.quad	.LVL7
	.long	0xc5
	.long	0x1ae
	.uleb128 0x1
	.uleb128 0x1
	.byte	0x55
	.uleb128 0x2
	.byte	0x73
	.sleb128 4
	.byte	0
	.uleb128 0x2
	.quad	.LVL8
	.long	0xc5
	.long	0x1c6
	.uleb128 0x1
	.uleb128 0x1
	.byte	0x55
	.uleb128 0x2
	.byte	0x73
	.sleb128 5
	.byte	0
	.uleb128 0x2
	.quad	.LVL9
	.long	0xc5
	.long	0x1de
	.uleb128 0x1
	.uleb128 0x1
	.byte	0x55
	.uleb128 0x2
	.byte	0x73
	.sleb128 6
	.byte	0
	.uleb128 0x2
	.quad	.LVL10
	.long	0xc5
	.long	0x1f6
	.uleb128 0x1
	.uleb128 0x1
	.byte	0x55
	.uleb128 0x2
	.byte	0x73
	.sleb128 7
	.byte	0
	.uleb128 0x13
	.quad	.LVL12
	.long	0xc5
	.uleb128 0x1
	.uleb128 0x1
	.byte	0x55
	.uleb128 0x5
	.byte	0xa3
	.uleb128 0x1
	.byte	0x55
	.byte	0x23
	.uleb128 0x8
	.byte	0
	.byte	0
	.byte	0
	.byte	0
	.section	.debug_abbrev,"",@progbits
.Ldebug_abbrev0:
	.uleb128 0x1
	.uleb128 0x49
	.byte	0
	.uleb128 0x2
	.uleb128 0x18
	.uleb128 0x7e
	.uleb128 0x18
	.byte	0
	.byte	0
	.uleb128 0x2
	.uleb128 0x48
	.byte	0x1
	.uleb128 0x7d
	.uleb128 0x1
	.uleb128 0x7f
	.uleb128 0x13
	.uleb128 0x1
	.uleb128 0x13
	.byte	0
	.byte	0
	.uleb128 0x3
	.uleb128 0x34
	.byte	0
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0x21
	.sleb128 1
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
	.uleb128 0x35
	.byte	0
	.uleb128 0x49
	.uleb128 0x13
	.byte	0
	.byte	0
	.uleb128 0x5
	.uleb128 0x5
	.byte	0
	.uleb128 0x31
	.uleb128 0x13
	.uleb128 0x2
	.uleb128 0x17
	.uleb128 0x2137
	.uleb128 0x17
	.byte	0
	.byte	0
	.uleb128 0x6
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
	.uleb128 0x7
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
	.uleb128 0x8
	.uleb128 0x15
	.byte	0x1
	.uleb128 0x27
	.uleb128 0x19
	.uleb128 0x1
	.uleb128 0x13
	.byte	0
	.byte	0
	.uleb128 0x9
	.uleb128 0x5
	.byte	0
	.uleb128 0x49
	.uleb128 0x13
	.byte	0
	.byte	0
	.uleb128 0xa
	.uleb128 0xf
	.byte	0
	.uleb128 0xb
	.uleb128 0xb
	.uleb128 0x49
	.uleb128 0x13
	.byte	0
	.byte	0
	.uleb128 0xb
	.uleb128 0x2e
	.byte	0x1
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0xb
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
	.uleb128 0xc
	.uleb128 0x48
	.byte	0x1
	.uleb128 0x7d
	.uleb128 0x1
	.byte	0
	.byte	0
	.uleb128 0xd
	.uleb128 0x2e
	.byte	0x1
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0xe
	.uleb128 0x3a
	.uleb128 0xb
	.uleb128 0x3b
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x27
	.uleb128 0x19
	.uleb128 0x20
	.uleb128 0xb
	.uleb128 0x1
	.uleb128 0x13
	.byte	0
	.byte	0
	.uleb128 0xe
	.uleb128 0x5
	.byte	0
	.uleb128 0x3
	.uleb128 0x8
	.uleb128 0x3a
	.uleb128 0xb
	.uleb128 0x3b
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x49
	.uleb128 0x13
	.byte	0
	.byte	0
	.uleb128 0xf
	.uleb128 0x2e
	.byte	0x1
	.uleb128 0x3f
	.uleb128 0x19
	.uleb128 0x3
	.uleb128 0x8
	.uleb128 0x3a
	.uleb128 0xb
	.uleb128 0x3b
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x27
	.uleb128 0x19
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
	.uleb128 0x10
	.uleb128 0x5
	.byte	0
	.uleb128 0x3
	.uleb128 0x8
	.uleb128 0x3a
	.uleb128 0xb
	.uleb128 0x3b
	.uleb128 0xb
	.uleb128 0x39
	.uleb128 0xb
	.uleb128 0x49
	.uleb128 0x13
	.uleb128 0x2
	.uleb128 0x18
	.byte	0
	.byte	0
	.uleb128 0x11
	.uleb128 0x2e
	.byte	0x1
	.uleb128 0x31
	.uleb128 0x13
	.uleb128 0x11
	.uleb128 0x1
	.uleb128 0x12
	.uleb128 0x7
	.uleb128 0x40
	.uleb128 0x18
	.uleb128 0x7a
	.uleb128 0x19
	.byte	0
	.byte	0
	.uleb128 0x12
	.uleb128 0x1d
	.byte	0x1
	.uleb128 0x31
	.uleb128 0x13
	.uleb128 0x52
	.uleb128 0x1
	.uleb128 0x2138
	.uleb128 0xb
	.uleb128 0x55
	.uleb128 0x17
	.uleb128 0x58
	.uleb128 0xb
	.uleb128 0x59
	.uleb128 0xb
	.uleb128 0x57
	.uleb128 0xb
	.byte	0
	.byte	0
	.uleb128 0x13
	.uleb128 0x48
	.byte	0x1
	.uleb128 0x7d
	.uleb128 0x1
	.uleb128 0x82
	.uleb128 0x19
	.uleb128 0x7f
	.uleb128 0x13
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
	.uleb128 .LVU11
	.uleb128 .LVU11
	.uleb128 .LVU20
	.uleb128 .LVU20
	.uleb128 0
.LLST0:
	.byte	0x6
	.quad	.LVL1
	.byte	0x4
	.uleb128 .LVL1-.LVL1
	.uleb128 .LVL3-1-.LVL1
	.uleb128 0x1
	.byte	0x55
	.byte	0x4
	.uleb128 .LVL3-1-.LVL1
	.uleb128 .LVL11-.LVL1
	.uleb128 0x1
	.byte	0x53
	.byte	0x4
	.uleb128 .LVL11-.LVL1
	.uleb128 .LFE1-.LVL1
	.uleb128 0x4
	.byte	0xa3
	.uleb128 0x1
	.byte	0x55
	.byte	0x9f
	.byte	0
.LVUS2:
	.uleb128 .LVU9
	.uleb128 .LVU20
	.uleb128 .LVU20
	.uleb128 .LVU21
	.uleb128 .LVU21
	.uleb128 0
.LLST2:
	.byte	0x6
	.quad	.LVL2
	.byte	0x4
	.uleb128 .LVL2-.LVL2
	.uleb128 .LVL11-.LVL2
	.uleb128 0x1
	.byte	0x53
	.byte	0x4
	.uleb128 .LVL11-.LVL2
	.uleb128 .LVL12-1-.LVL2
	.uleb128 0x3
	.byte	0x75
	.sleb128 -8
	.byte	0x9f
	.byte	0x4
	.uleb128 .LVL12-1-.LVL2
	.uleb128 .LFE1-.LVL2
	.uleb128 0x4
	.byte	0xa3
	.uleb128 0x1
	.byte	0x55
	.byte	0x9f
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
	.quad	.LFB2
	.quad	.LFE2-.LFB2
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
.LLRL1:
	.byte	0x5
	.quad	.LBB4
	.byte	0x4
	.uleb128 .LBB4-.LBB4
	.uleb128 .LBE4-.LBB4
	.byte	0x4
	.uleb128 .LBB7-.LBB4
	.uleb128 .LBE7-.LBB4
	.byte	0
.LLRL3:
	.byte	0x7
	.quad	.Ltext0
	.uleb128 .Letext0-.Ltext0
	.byte	0x7
	.quad	.LFB2
	.uleb128 .LFE2-.LFB2
	.byte	0
.Ldebug_ranges3:
	.section	.debug_line,"",@progbits
.Ldebug_line0:
	.section	.debug_str,"MS",@progbits,1
.LASF3:
	.string	"indirect"
.LASF5:
	.string	"main"
.LASF6:
	.string	"note"
.LASF2:
	.string	"sink"
.LASF4:
	.string	"GNU C17 16.2.0 -mtune=generic -march=x86-64 -g -O2 -std=gnu17"
	.section	.debug_line_str,"MS",@progbits,1
.LASF0:
	.string	"p.c"
.LASF1:
	.string	"."
	.ident	"GCC: (conda-forge gcc 16.2.0-7) 16.2.0"
	.section	.note.GNU-stack,"",@progbits
