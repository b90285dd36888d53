// Lays the timeline's records out: a lane for each thread, and one for the spans of each name, which may cross threads.
'use strict';

const LANE_PADDING = 5;
const GAP_HEIGHT = 7;
const MOST_THREAD_ROWS = 96;
const MOST_SPAN_ROWS = 24;

// Records come by their starts. Each takes the first free row from its depth on, so those of a row do not overlap.
// Those for which there is no room share one more row.
function packRows(records, depthOf, mostRows) {
  const rows = [];
  for (const record of records) {
    let row = depthOf(record);
    while (row < mostRows && rows[row]?.at(-1).end > record.start) row++;
    (rows[row] ??= []).push(record);
  }
  return rows.filter(Boolean);
}

function threadLane(thread, names) {
  const records = thread.records.filter((record) => record.kind !== 'span');
  const detail = thread.goroutine ? `g …${thread.goroutine.slice(-6)}` : `${thread.tid}`;
  return {
    title: names[thread.comm],
    detail,
    gaps: thread.gaps,
    rows: packRows(records, (record) => record.depth, MOST_THREAD_ROWS),
  };
}

function spanLanes(threads, names) {
  const byName = new Map();
  for (const record of threads.flatMap((thread) => thread.records.filter((each) => each.kind === 'span'))) {
    if (!byName.has(record.name)) byName.set(record.name, []);
    byName.get(record.name).push(record);
  }
  return [...byName].map(([name, spans]) => ({
    title: names[name],
    detail: 'spans',
    gaps: [],
    rows: packRows(
      spans.sort((left, right) => left.start - right.start),
      () => 0,
      MOST_SPAN_ROWS,
    ),
  }));
}

// How many records may hide one another, in the rows that they share.
function countCrowded(lanes) {
  const isCrowded = (record, index, row) => index > 0 && row[index - 1].reach > record.start;
  return lanes.flatMap((lane) => lane.rows).reduce((count, row) => count + row.filter(isCrowded).length, 0);
}

// Gives each lane its `y` and `height`, and each record its `y` and the latest end in its row so far, to search by.
function buildLanes({ threads, frames: { names } }, top) {
  const lanes = [...threads.map((thread) => threadLane(thread, names)), ...spanLanes(threads, names)].filter(
    (lane) => lane.rows.length || lane.gaps.length,
  );
  for (const lane of lanes) {
    lane.y = top;
    lane.rowsY = top + LANE_PADDING + (lane.gaps.length ? GAP_HEIGHT + 2 : 0);
    lane.height = lane.rowsY - top + Math.max(lane.rows.length, 1) * ROW + LANE_PADDING;
    top += lane.height;
    for (const [index, row] of [...lane.rows, lane.gaps].entries()) {
      let reach = 0;
      for (const item of row) {
        reach = Math.max(reach, item.end);
        Object.assign(item, { y: lane.rowsY + index * ROW, reach });
      }
    }
  }
  return lanes;
}

// The records of a row, or the gaps of a lane, that touch a time.
function* itemsBetween(row, from, to) {
  let low = 0;
  for (let high = row.length; low < high;) {
    const middle = (low + high) >> 1;
    if (row[middle].reach < from) low = middle + 1;
    else high = middle;
  }
  for (; low < row.length && row[low].start <= to; low++) if (row[low].end >= from) yield row[low];
}
