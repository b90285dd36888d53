#include "tracefs/bpf/machine/kernel_structs.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

int saved_register_index(const struct arch *arch, unsigned number)
{
	const struct register_info *info = arch_register(arch, number);
	for (size_t i = 0; info && i < arch->kernel.saved_count; i++)
		if (same_text(arch->kernel.saved_registers[i], info->name))
			return (int)i;
	return -1;
}

/* Adds the member's offset to *offset, and returns its type; or 0. It looks into anonymous members. */
static int find_member(const struct btf *btf, int id, const char *name, int32_t *offset)
{
	const struct btf_type *type = id > 0 ? btf__type_by_id(btf, (uint32_t)btf__resolve_type(btf, id)) : NULL;
	for (unsigned i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *own_name = btf__name_by_offset(btf, member->name_off);
		int found = same_text(own_name, name) ? (int)member->type
		            : !*own_name              ? find_member(btf, (int)member->type, name, offset)
		                                      : 0;
		if (found) {
			*offset += (int32_t)(btf_member_bit_offset(type, i) / 8);
			return found;
		}
	}
	return 0;
}

static int struct_named(struct kernel_structs *structs, const char *name)
{
	bool is_new;
	int *id = map_enter(&structs->arena, &structs->ids, TEXT_KEY(name), sizeof(*id), &is_new);
	if (is_new)
		*id = btf__find_by_name_kind(structs->btf, name, BTF_KIND_STRUCT);
	return *id;
}

static bool has_btf(struct kernel_structs *structs)
{
	static const char path[] = "/sys/kernel/btf/vmlinux";
	if (structs->btf || structs->problem)
		return structs->btf != NULL;
	libbpf_set_print(NULL);
	struct btf *btf = btf__parse_raw(path);
	if (libbpf_get_error(btf))
		structs->problem = arena_printf(&structs->arena, "%s cannot be read (CONFIG_DEBUG_INFO_BTF)", path);
	else
		structs->btf = btf;
	return structs->btf != NULL;
}

int32_t kernel_offset(struct kernel_structs *structs, const char *type, const char *member)
{
	if (!has_btf(structs))
		return 0;
	int id = struct_named(structs, type);
	int32_t offset = !member && id > 0 ? (int32_t)btf__resolve_size(structs->btf, (uint32_t)id) : 0;
	for (const char *at = member; at; at = strchr(at, '.') ? strchr(at, '.') + 1 : NULL) {
		AUTO_FREE char *name = xprintf("%.*s", (int)strcspn(at, "."), at);
		id = find_member(structs->btf, id, name, &offset);
	}
	if (id <= 0 && !structs->problem)
		structs->problem = arena_printf(&structs->arena, "this kernel has no %s in struct %s",
		                                member ? member : "members", type);
	return offset;
}

void kernel_structs_free(struct kernel_structs *structs)
{
	btf__free(structs->btf);
	arena_free(&structs->arena);
	*structs = (struct kernel_structs){ 0 };
}
