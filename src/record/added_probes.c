#include "record/added_probes.h"

#include "base/file.h"
#include "tracefs/persistent/changes.h"

static bool is_in_one_of(const struct registered *probe, const image_list *images)
{
	struct stat status;
	if (probe->target.kind != TARGET_FILE || stat(probe->target.name, &status) != 0)
		return false;
	FOR_EACH(image, images)
		if (file_is_same(&(*image)->status, &status))
			return true;
	return false;
}

struct error *added_probes_request(struct image_set *images, const image_list *loaded, request_list *requests)
{
	struct arena *arena = &images->arena;
	CLEANUP(registry_close) struct registry registry;
	TRY(registry_read(&registry, images->notes));
	FOR_EACH(probe, &registry.probes) {
		if (loaded && !is_in_one_of(probe, loaded))
			continue;
		struct request request = { .target = { probe->target.kind, arena_strdup(arena, probe->target.name) } };
		TRY(spec_parse(arena, arena_strdup(arena, probe->spec), &request.spec));
		PUSH(arena, requests, request);
	}
	return NULL;
}

struct error *added_probes_check_events(const string_list *patterns, const struct notes *notes)
{
	CLEANUP(registry_close) struct registry registry;
	note_error(notes, registry_read(&registry, notes));
	FOR_EACH(probe, &registry.probes)
		FOR_EACH(event, &probe->events)
			FOR_EACH(pattern, patterns)
				if (event_name_matches(*pattern, event->group, event->name) &&
				    registered_is_stale(probe))
					return error_hint(error_new("%s:%s is stale: %s has changed since it was added",
					                            event->group, event->name, probe->target.name),
					                  "add it again, or give its spec: -e '%s'", probe->spec);
	return NULL;
}
