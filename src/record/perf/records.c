#include "record/perf/records.h"

#include <unistd.h>

#include "record/perf/family.h"
#include "record/perf/samples.h"
#include "record/perf/side_band.h"
#include "tracefs/bpf/machine/shared.h"

/* Where the kernel counts its losses, they have been counted already, and at their own time. */
static void handle_loss(struct perf_events *perf, const struct ring *ring, const struct perf_event_header *record)
{
	struct session *session = perf->engine->session;
	uint64_t count = ((const uint64_t *)(record + 1))[1];
	if (perf->counts_losses)
		return;
	perf->lost[ring->kind] += count;
	session_advance(session, record_time(record));
	session_count_lost(session, ring->kind == RING_HITS ? count : 0);
}

/* What it leaves unfinished needs the time and the status, and a command that we have waited for is not in /proc. */
static void prepare_exit(const struct engine *engine, const struct perf_event_header *record)
{
	const struct command *command = engine->command;
	session_advance(engine->session, record_time(record));
	if (command && command->has_exited)
		session_set_exit_status(engine->session, command->pid, command->status);
}

struct error *records_handle(void *context, const struct ring *ring, const struct perf_event_header *record)
{
	struct perf_events *perf = context;
	struct session *session = perf->engine->session;
	if (perf->side_band_lost_at && record_time(record) > perf->side_band_lost_at) {
		perf->side_band_lost_at = 0;
		processes_distrust_maps(&session->processes);
	}
	if (perf->keeps_to_family && !perf_family_admits(perf, record))
		return NULL;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return samples_handle(perf, ring, (const struct sample_start *)record);
	case RECORD_OF_BPF:
		return perf->on_bpf_record(ring, record);
	case PERF_RECORD_MMAP2:
		side_band_mapping(perf->engine, record);
		return NULL;
	case PERF_RECORD_COMM:
		perf->has_seen_exec |= (record->misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
		session_advance(session, record_time(record));
		side_band_name(&session->processes, record);
		return NULL;
	case PERF_RECORD_EXIT:
		prepare_exit(perf->engine, record);
		side_band_task(session, record);
		return NULL;
	case PERF_RECORD_FORK:
		side_band_task(session, record);
		return NULL;
	case PERF_RECORD_LOST:
		handle_loss(perf, ring, record);
		return NULL;
	case PERF_RECORD_THROTTLE:
		session_note(session, "the kernel is throttling the samples, which took too long; lower --sample");
		return NULL;
	default:
		return NULL;
	}
}

static uint64_t losses_of(const struct perf_events *perf, struct descriptor *descriptor)
{
	uint64_t count_and_lost[2];
	if (perf->counts_losses &&
	    read(descriptor->fd, count_and_lost, sizeof(count_and_lost)) == sizeof(count_and_lost))
		descriptor->lost = count_and_lost[1];
	return descriptor->lost;
}

void descriptor_close(const struct perf_events *perf, struct descriptor *descriptor)
{
	losses_of(perf, descriptor);
	close_descriptor(&descriptor->fd);
}

uint64_t records_count_losses(struct perf_events *perf, struct ring *ring)
{
	uint64_t total = 0;
	FOR_EACH(descriptor, &perf->descriptors)
		if (descriptor->ring == ring)
			total += losses_of(perf, descriptor);
	uint64_t more = total - MIN(ring->lost, total);
	ring->lost += more;
	perf->lost[ring->kind] += more;
	return more;
}

void records_on_overflow(void *context, struct ring *ring, uint64_t from)
{
	struct perf_events *perf = context;
	struct session *session = perf->engine->session;
	uint64_t until = session_clock(session), lost = records_count_losses(perf, ring);
	perf->has_lost_side_band |= ring->kind == RING_SIDE_BAND;
	session->has_unplaced_losses |= ring->kind == RING_SIDE_BAND;
	if (ring->kind == RING_HITS)
		session_distrust(session, (struct loss_window){ from, until, lost });
	else if (ring->kind == RING_SIDE_BAND && (!perf->side_band_lost_at || from < perf->side_band_lost_at))
		perf->side_band_lost_at = MAX(from, 1);
}
