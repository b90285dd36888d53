#include "record/perf/events.h"

#include <event-parse.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "record/perf/family.h"
#include "record/perf/records.h"
#include "record/presence/files.h"

void perf_events_init(struct perf_events *perf, struct engine *engine)
{
	*perf = (struct perf_events){ .engine = engine, .own_pid = getpid() };
	perf->cpu_count = (size_t)MAX(sysconf(_SC_NPROCESSORS_CONF), 1);
	perf->rings =
		(struct rings){ .on_overflow = records_on_overflow, .on_record = records_handle, .context = perf };
}

void perf_events_halt(struct perf_events *perf)
{
	struct session *session = perf->engine->session;
	perf->is_halted = true;
	perf->halt_time = session->halt_time = session_clock(session);
	FOR_EACH(descriptor, &perf->descriptors)
		if (descriptor->source->kind != SOURCE_SIDE_BAND)
			ioctl(descriptor->fd, PERF_EVENT_IOC_DISABLE, 0);
	rings_drain(&perf->rings);
	presence_check_files(&session->presence);
	for (struct ring *ring = perf->rings.items; ring < perf->rings.items + perf->rings.count; ring++) {
		uint64_t lost = records_count_losses(perf, ring);
		if (lost && ring->kind == RING_HITS)
			session_distrust(session, (struct loss_window){ perf->halt_time, perf->halt_time, lost });
	}
}

void perf_events_note_losses(const struct perf_events *perf)
{
	struct session *session = perf->engine->session;
	session->totals.lost_samples = perf->lost[RING_SAMPLES];
	if (!perf->counts_losses && session->windows_opened)
		session_note(session, "this kernel reports its losses late or never (counting came with 6.0), "
		                      "so more may be lost, and earlier than the recording says");
	if (perf->lost[RING_SIDE_BAND])
		session_note(session, "some records of mappings and threads were lost, so names and zeros may be "
		                      "marked unknown; raise --buffer-size");
	if (perf->keeps_to_family && (perf->lost[RING_SIDE_BAND] || perf->lost[RING_HITS]))
		session_note(
			session,
			"with probes in every process, losses may be other processes' too, and a child whose start "
			"was lost is not recorded; raise --buffer-size");
}

void perf_events_close_trials(struct perf_events *perf)
{
	FOR_EACH(trial, &perf->trials)
		close_descriptor(trial);
	perf->trials.count = 0;
}

void perf_events_close(struct perf_events *perf)
{
	perf_events_close_trials(perf);
	FOR_EACH(descriptor, &perf->descriptors)
		close_descriptor(&descriptor->fd);
	FOR_EACH(helper, &perf->helpers)
		close_descriptor(helper);
	FOR_EACH(ring, &perf->other_rings)
		close_descriptor(&ring->fd);
	rings_unmap(&perf->rings);
}

void perf_events_free(struct perf_events *perf)
{
	rings_free(&perf->rings);
	perf_family_free(perf);
	arena_free(&perf->arena);
}
