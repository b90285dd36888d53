#include "record/presence/files.h"

#include "image/changes.h"

/* Hits that are still on their way may be in an earlier such time. */
static void doubt_until(struct presence *presence, struct probed_file *file, uint64_t time)
{
	if (file->doubted_until <= presence->clock->reached(presence))
		file->doubted_from = presence->files_checked_at;
	file->doubted_until = time;
}

static void note_overwritten(struct presence *presence, struct probed_file *file)
{
	presence->overwritten = file;
	file->has_problem = true;
	doubt_until(presence, file, UINT64_MAX);
	const char *harm = ". The latest hits count as lost, and a process that ran the new contents meanwhile "
			   "may have gone wrong, as the kernel put the old probes into them";
	note(&presence->notes,
	     "%s was overwritten in place, so the recording ends here%s; "
	     "record again, and next time remove the file or rename a new one over it",
	     file->image->path, presence->mend || !file->addresses.count ? "" : harm);
}

/* The kernel sets its probes by inode and offset, whatever is there. */
static void check_for_kernel(struct presence *presence, struct probed_file *file)
{
	if (file->touches != image_touches(file->image)) {
		file->touches = image_touches(file->image);
		doubt_until(presence, file, presence->clock->read(presence));
		note(&presence->notes,
		     "%s was touched, or written again as it was; any hits of that moment count as lost, "
		     "as it may have had other contents in between",
		     file->image->path);
	}
	if (file->is_in_overlay && image_metadata_has_changed(file->image)) {
		file->has_problem = true;
		note(&presence->notes,
		     "the mode, owner, times or links of %s were changed; if the overlay copied it up for that, "
		     "processes that start from now on are not probed: record again",
		     file->image->path);
	}
}

void presence_check_files(struct presence *presence)
{
	uint64_t now = presence->clock->read(presence);
	FOR_EACH(file, &presence->files) {
		if (file->is_retired)
			continue;
		if (!image_is_overwritten(file->image)) {
			if (!presence->mend && file->addresses.count)
				check_for_kernel(presence, file);
		} else if (!presence->retire || !presence->retire(presence->retirer, file->image)) {
			note_overwritten(presence, file);
		}
	}
	presence->files_checked_at = now;
}
