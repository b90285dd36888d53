#include "tracefs/lower/abilities.h"

#include "tracefs/lower/bpf_places.h"
#include "tracefs/lower/sampled_event.h"

static const char *refusal(const struct image *image, const struct instruction *instruction)
{
	if (instruction->hazard || image->kind != IMAGE_PROGRAM)
		return instruction->hazard;
	return image->arch->uprobe_refusal(instruction);
}

static bool is_emulated(const struct image *image, const struct instruction *instruction)
{
	return !instruction->hazard && image->arch->uprobe_emulates(instruction);
}

static bool is_fetchable(const struct arch *arch, unsigned number)
{
	const struct register_info *info = arch_register(arch, number);
	return info && info->fetchable;
}

static step_gaps unfetchable_steps(struct arena *arena, const struct site *site, size_t string_size)
{
	if (site->event)
		return sampled_event_unreadable(arena, site);
	return fields_assign(arena, &(site_list){ .items = &site, .count = 1 }, string_size).by_site[0].unreadable;
}

static step_gaps unreadable_steps(struct arena *arena, const struct site *site, size_t string_size)
{
	return site_is_beyond_bpf(site) ? unfetchable_steps(arena, site, string_size)
	                                : bpf_unreadable_steps(arena, site);
}

#define KERNEL_ENGINE_ABILITIES(unreadable) \
	{ \
		.name = "kernel", .probes_kernel = true, .has_recorder = true, .refusal = refusal, \
		.is_cheap = is_emulated, .reads_register = is_fetchable, .unreadable_steps = (unreadable) \
	}

const struct abilities kernel_abilities = KERNEL_ENGINE_ABILITIES(unreadable_steps);
const struct abilities kernel_abilities_without_bpf = KERNEL_ENGINE_ABILITIES(unfetchable_steps);

const struct abilities persistent_abilities = {
	.name = "persistent",
	.probes_kernel = true,
	.refusal = refusal,
	.is_cheap = is_emulated,
	.reads_register = is_fetchable,
};
