/* Where the running kernel has the members of its structs. Its BTF takes 10 ms to read, so that waits for first use. */
#pragma once

#include "arch/arch.h"
#include "base/map.h"

/* A zeroed one is ready. */
struct kernel_structs {
	struct arena arena;
	struct btf *btf;
	struct map ids;      /* of structs, by name */
	const char *problem; /* the first; then no offset can be trusted */
};

/* `member` may be a path, as in "se.cfs_rq". With NULL, it gives the struct's size. */
int32_t kernel_offset(struct kernel_structs *structs, const char *type, const char *member);
void kernel_structs_free(struct kernel_structs *structs);

/* The register's index in struct pt_regs, which is ABI; or -1. */
int saved_register_index(const struct arch *arch, unsigned number);
