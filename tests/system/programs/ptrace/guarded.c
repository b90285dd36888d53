/* arm64's landing pads and indirect branches, for a library in which BTI is enforced. tour() adds 3. */
#ifdef SIGNS_CALLS
#define CALL "	pacia x1, x0\n	blraa x1, x0\n"
#else
#define CALL "	blr x1\n"
#endif

__asm__(".arch armv8.5-a\n"
        ".text\n"
        ".type add_one, @function\n"
        "add_one: bti c\n"
        "	add x0, x0, 1\n"
        "	ret\n"
        ".size add_one, . - add_one\n"
        ".type pass_on, @function\n"
        "pass_on: bti c\n"
        "	adr x17, add_one\n"
        "	paciza x17\n"
        "	braaz x17\n"
        ".size pass_on, . - pass_on\n"
        ".globl tour\n"
        ".type tour, @function\n"
        "tour: paciasp\n"
        "	stp x29, x30, [sp, -16]!\n"
        "	adr x1, add_one\n" CALL "	adr x1, pass_on\n"
        "	blr x1\n"
        "	adr x1, 1f\n"
        "	br x1\n"
        "1:	bti j\n"
        "	bl add_one\n"
        "	ldp x29, x30, [sp], 16\n"
        "	retaa\n"
        ".size tour, . - tour\n");
