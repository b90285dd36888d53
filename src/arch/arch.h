/* Everything that depends on the processor. Registers go by their index in the architecture's table. */
#pragma once

#include "value/object.h"

/* Stands for the CFA in a location that is not yet tied to one address. */
enum { REGISTER_CFA = 1000 };
/* What a hit in the kernel has besides its registers: the running task, and the address of an existing event's record.
 */
enum { REGISTER_CURRENT_TASK = 1001, REGISTER_EVENT_RECORD };
/* What a watchpoint's hit has: the watched bytes before and after the write. */
enum { REGISTER_OLD_BYTES = REGISTER_EVENT_RECORD + 1, REGISTER_NEW_BYTES };

enum { MOST_WATCHPOINTS = 4 };
enum { NO_DWARF_NUMBER = INT32_MAX, NOT_SAMPLED = -1 };

struct register_info {
	const char *name; /* as tracefs spells it */
	unsigned dwarf_number;
	const char *parts[4]; /* other names: for 8, 4, 2 and 1 bytes of it */
	bool fetchable;       /* tracefs can read it */
	bool preserved;       /* across a call */
	bool carries_arguments;
	int sample_bit; /* in perf's register mask, if fetchable; or NOT_SAMPLED */
};

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_JUMP,
	FLOW_BRANCH, /* conditional */
	FLOW_RETURN,
	FLOW_STOP,
};

struct instruction {
	uint64_t address;
	uint64_t target;    /* of a direct call, jump or branch; else 0 */
	uint64_t refers_to; /* an address that it takes or accesses; else 0 */
	register_set reads, writes;
	const uint8_t *bytes;
	const char *hazard; /* why no breakpoint of any kind may go here, or NULL */
	/*
	 * Its operand at a register plus a constant; the size is 0 if there is none, and 1 if
	 * only the address is taken.
	 */
	int32_t memory_offset;
	uint8_t memory_base, memory_size;
	enum flow flow;
	uint8_t length;
	bool does_nothing;
	bool takes_page;     /* it makes only the upper part of a global's address */
	bool is_in_sequence; /* that must run without an exception; so must whatever it calls */
	bool never_returns;  /* a call that is known not to */
	bool only_widens;    /* it extends the number in a register, and leaves it there */
	bool only_copies;    /* between registers, or to or from memory; it may exchange or extend them */
	bool reads_memory, writes_memory;
	bool is_pair;            /* each half of its operand goes with a register of its own */
	bool writes_in_bulk;     /* a vector, or a repeated string operation */
	bool refers_by_constant; /* refers_to is an address only if the code is not position-independent */
	bool is_switch;          /* an indirect jump that is known to stay in its function */
};

/* Over the registers just before its instruction. */
struct store {
	const struct expr *address;
	unsigned size;
	const struct expr *value; /* NULL unless it is a plain copy */
};

struct signature {
	const struct type *result;
	VEC(const struct type *) parameters;
};

/* An instruction that calls a fixed address, or stores there. */
struct reference {
	uint64_t target, address;
};

typedef VEC(struct reference) reference_list;
typedef reference_list call_list;

enum { DEPTH_UNKNOWN = INT32_MIN };

/* What following the code from its entry shows, just before one instruction. */
struct traced_frame {
	int32_t sp_depth, frame_pointer_depth; /* how far the CFA is above each */
	register_set unchanged;                /* those that still have their values from the entry */
};

/* Case N is at origin + (entry N << shift). */
struct switch_table {
	uint64_t jump, address, origin;
	size_t count; /* at most; 0 if it is not known */
	uint8_t entry_size, shift;
	bool is_signed;
};

typedef VEC(struct switch_table) switch_table_list;

/* A routine's instructions, for what no single one can tell. */
struct code_trace {
	struct instruction *instructions; /* by address; their refers_to, reads and hazard are refined */
	size_t count;
	uint64_t entry;
	reference_list cases;        /* the targets of indirect jumps that are known so far */
	struct traced_frame *frames; /* gets one for each instruction, unless it is NULL */
	switch_table_list tables;    /* gets those that are seen */
};

struct prologue;

/* Go moves its stacks, so there a frame is known by its goroutine and its depth. */
struct go_convention {
	unsigned goroutine;
	const unsigned *integers;
	size_t integer_count;
	unsigned first_float;
	size_t float_count;
	unsigned closure;         /* at a closure's entry, it points to what was captured */
	unsigned arguments_start; /* above the CFA */
	unsigned injected_size;   /* of what a signal handler pushes to save the link register, as it fakes a call */
	unsigned temporary;       /* the assembler's, in sequences that a preemption restarts; 0 if there is none */
};

/* In the order in which C and LLVM fill them. */
struct result_registers {
	unsigned integers[2], floats[2];
	unsigned address;         /* at the entry: where to put a result that is returned in memory */
	bool address_is_argument; /* it takes the first argument's place, and is given back as the result */
};

/* Where a thread's thread-local blocks are. Offsets are from the thread pointer. */
struct tls_convention {
	/* The types that fill a GOT slot with a variable's offset, and with its file's module id. */
	unsigned offset_relocation, module_relocation;
	bool is_undescribed;                         /* compilers give its variables no location */
	int glibc_vector_offset, musl_vector_offset; /* of the address of the thread's vector of blocks */
	/* Gives a library's block from the thread pointer and glibc's l_tls_offset. */
	enum operation static_block;
	/* The offset of the main program's block, by its segment. */
	int64_t (*program_block)(uint64_t address, uint64_t size, uint64_t alignment);
	/* Whether this function does nothing but return the address of a field in the thread's descriptor. */
	bool (*field_of_getter)(const uint8_t *code, size_t size, int64_t *offset);
};

/* What a BPF program finds in the kernel. */
struct kernel_convention {
	const char *const *saved_registers; /* the first words of struct pt_regs, as tracefs names them */
	size_t saved_count;
	/* Whether those are a 64-bit program's. */
	bool (*are_user_registers)(const uint64_t *saved);
	const char *text_symbol;    /* at the start of its code, and in kallsyms */
	const char *thread_pointer; /* the member of struct task_struct that always has it; or NULL */
	unsigned kprobe_advance;    /* how far past its address a kprobe's pc is */
	unsigned landing_pad_size;  /* a kprobe that is asked for on one is set after it; or 0 */
	const char *hook_section;   /* of a module: where each function's hook for ftrace is */
	unsigned hook_prefix_size;  /* how far before its function that may start */
	const char *return_thunk;   /* how the names of those end; or NULL */
	bool cuts_copies_early;     /* a word that straddles a missing page may lose bytes that lie before that page */
	/* Whether a module's jump has yet to get its target. */
	bool (*is_unlinked)(const struct instruction *jump);
};

/* The code that a signal handler returns to, where that has no call frame information. */
struct signal_return {
	const uint8_t *code;
	size_t size;
	unsigned registers_at; /* from the stack pointer: a word for each register, up to the pc */
};

struct arch {
	const char *name;
	const char *platform; /* as loaders spell it */
	unsigned elf_machine;
	unsigned got_relocation;  /* the type that fills a GOT slot with a variable's address */
	unsigned copy_relocation; /* the type that gives a program its own copy of a library's variable */
	const struct register_info *registers;
	unsigned register_count;
	/* The registers before the pc are the general ones. A call leaves its return address in `link`; that is the pc
	 * if it is pushed. */
	unsigned sp, pc, frame_pointer, thread_pointer, link;
	unsigned return_address_size; /* on the stack at entry */
	unsigned red_zone;            /* what a function may use below the stack pointer */
	bool frame_ends_in_record;    /* the saved frame pointer and return address lie just below the CFA */
	/* The bits of a program's address that count: the others may hold a tag, or a return address's signature. */
	uint64_t address_mask, code_address_mask;
	bool char_is_signed;
	bool has_veneers; /* to avoid an erratum, a linker may move one instruction away, and jump there and back */
	enum float_format long_double_format;
	/* How the symbols start that say where data and code begin within a section of code; or NULL. */
	const char *data_marker, *code_marker;
	struct result_registers results;
	struct go_convention go;
	struct tls_convention tls;
	struct kernel_convention kernel;
	struct signal_return signal_return;

	/* The folders under glibc-hwcaps that suit this machine, best first. */
	string_list (*hardware_levels)(struct arena *arena);
	/* How many bytes a dynamic relocation of this type writes. */
	unsigned (*relocation_size)(unsigned type);
	bool (*decode)(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *instruction);
	/* NULL where each instruction tells all by itself, and compilers' call frame information is exact. */
	void (*trace_code)(struct arena *arena, struct code_trace *trace);
	/* Why a uprobe on it would be refused or do harm, or NULL. */
	const char *(*uprobe_refusal)(const struct instruction *instruction);
	/* Whether a uprobe on it needs no single step. */
	bool (*uprobe_emulates)(const struct instruction *instruction);
	/* Whether it can be run from a copy elsewhere. */
	bool (*can_displace)(const struct instruction *instruction);
	/* Adds whatever looks like a direct call within these bytes; only decoding can tell which are. */
	void (*scan_calls)(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, call_list *calls);
	/* The same for stores of a word to a fixed address. */
	void (*scan_stores)(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address,
	                    reference_list *stores);
	/* Adds each address within these bytes that they seem to take. */
	void (*scan_references)(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, bool is_fixed,
	                        address_list *references);
	/* Whether a branch is about to be taken; NULL if that cannot be computed. */
	const struct expr *(*branch_taken)(struct arena *arena, const struct instruction *instruction);
	/* Where an indirect jump is about to go. */
	const struct expr *(*jump_target)(struct arena *arena, const struct instruction *instruction);
	/* False if the instruction has no memory operand of its own that it writes. */
	bool (*describe_store)(struct arena *arena, const struct instruction *instruction, struct store *store);
	/* What a register that it writes will hold, over the registers before it. It, or its result, may be NULL. */
	const struct expr *(*written_value)(struct arena *arena, const struct instruction *instruction,
	                                    unsigned number);
	/* At entry and at a return instruction. */
	const struct expr *(*return_address)(struct arena *arena);

	/* By the C convention, at entry. Fills one location for each parameter. */
	void (*place_parameters)(struct arena *arena, const struct signature *signature,
	                         const struct location **locations);
	/* At a return instruction. */
	const struct location *(*place_result)(struct arena *arena, const struct type *type);

	/* Does to the tags of arch/prologue.h what the instruction does to values. It is no call or jump. */
	void (*step_prologue)(struct prologue *prologue, const struct instruction *instruction);

	/* An operand in an SDT note. `find_symbol` gives NULL for an unknown name. */
	const struct location *(*sdt_operand)(struct arena *arena, const char *text,
	                                      const struct expr *(*find_symbol)(void *context, const char *name),
	                                      void *context);
};

extern const struct arch arch_x86_64, arch_aarch64;

/* NULL if it is not supported. */
const struct arch *arch_for_machine(unsigned elf_machine);
const struct arch *arch_of_host(void);
/* `size` is how many of its bytes the name stands for. */
bool arch_find_register(const struct arch *arch, const char *name, unsigned *number, unsigned *size);
/* False for a register that the table lacks. */
bool arch_register_from_dwarf(const struct arch *arch, uint64_t dwarf_number, unsigned *number);
/* NULL for a number that stands for no real register. */
const struct register_info *arch_register(const struct arch *arch, uint64_t number);
/* Without the signature that a return address may have. */
const struct expr *arch_code_address(struct arena *arena, const struct arch *arch, const struct expr *address);
const struct expr *arch_entry_cfa(struct arena *arena, const struct arch *arch);

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->length;
}

static inline bool instruction_reads(const struct instruction *instruction, register_set any_of)
{
	return registers_overlap(instruction->reads, any_of);
}

static inline bool instruction_writes(const struct instruction *instruction, register_set any_of)
{
	return registers_overlap(instruction->writes, any_of);
}

/* The size of the load or store of one register that starts at this offset from its base; else 0. */
static inline unsigned instruction_access_at(const struct instruction *instruction, int64_t offset)
{
	unsigned size = instruction->is_pair ? instruction->memory_size / 2U : instruction->memory_size;
	bool is_second = instruction->is_pair && offset == instruction->memory_offset + (int64_t)size;
	return offset == instruction->memory_offset || is_second ? size : 0;
}

/* For a word among the code that only looks like an instruction. */
static inline void instruction_make_data(struct instruction *instruction)
{
	*instruction = (struct instruction){ .address = instruction->address,
		                             .bytes = instruction->bytes,
		                             .length = instruction->length,
		                             .flow = FLOW_STOP,
		                             .hazard = "that is data, though it lies among the code" };
}

static inline bool instruction_falls_through(const struct instruction *instruction)
{
	return instruction->flow == FLOW_NEXT || (instruction->flow == FLOW_CALL && !instruction->never_returns) ||
	       instruction->flow == FLOW_BRANCH;
}

static inline bool instruction_jumps(const struct instruction *instruction)
{
	return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;
}
