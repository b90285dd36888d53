// Paints a Timeline on its two canvases.
'use strict';

function paintActivity(timeline, context) {
  const { theme } = timeline.overview;
  const tallest = Math.max(...timeline.activity);
  const x = (ns) => timeline.xOf(ns, timeline.whole);
  timeline.overview.label('all records', 0, ACTIVITY_HEIGHT - ROW, GUTTER, theme.muted);
  if (timeline.length < timeline.whole[1] - timeline.whole[0] - 1) {
    context.fillStyle = theme['accent-soft'];
    context.fillRect(x(timeline.range[0]), 0, x(timeline.range[1]) - x(timeline.range[0]), ACTIVITY_HEIGHT);
    context.fillStyle = theme.text;
    for (const edge of timeline.range) context.fillRect(x(edge) - 0.5, 0, 1, ACTIVITY_HEIGHT);
  }
  const width = (x(timeline.last) - x(timeline.first)) / timeline.activity.length;
  context.beginPath();
  timeline.activity.forEach((count, index) => {
    const height = Math.ceil((count / tallest) * (ACTIVITY_HEIGHT - 4));
    context.rect(x(timeline.first) + index * width, ACTIVITY_HEIGHT - height, Math.max(width, 1), height);
  });
  context.globalAlpha = 0.5;
  context.fillStyle = theme.accent;
  context.fill();
  context.globalAlpha = 1;
  context.fillStyle = theme.bad;
  for (const loss of timeline.losses) context.fillRect(x(loss.ns), 0, 1.5, ACTIVITY_HEIGHT);
}

// Of the records that share a pixel, only the first is painted.
function paintRow(timeline, context, row, isPainted, colourOf) {
  const { viewport } = timeline;
  let paintedUntil = -1;
  for (const record of itemsBetween(row, ...timeline.range)) {
    const { left, width } = timeline.extentOf(record, record.duration ? 1 : 3);
    if (left + width <= paintedUntil || !isPainted(record)) continue;
    paintedUntil = left + width;
    context.fillStyle = colourOf(record, width);
    context.fillRect(left, record.y, width > 4 ? width - 1 : width, ROW - 1);
    if (width > 26) viewport.label(timeline.textOf(record), left + 4, record.y, width - 8, viewport.theme['on-box']);
    if (record.why === null) continue;
    context.fillStyle = viewport.theme.bad;
    context.fillRect(left, record.y + ROW - 3, width, 2);
  }
}

function paintLane(timeline, context, lane, index) {
  const { viewport } = timeline;
  const { theme } = viewport;
  context.fillStyle = index % 2 ? theme.card : theme.stripe;
  context.fillRect(0, lane.y, viewport.width, lane.height);
  const titleY = Math.min(Math.max(lane.y + LANE_PADDING, viewport.top + AXIS), lane.y + lane.height - ROW);
  const detailX = GUTTER - 10 - Math.min(context.measureText(lane.detail).width, 90);
  viewport.label(visible(lane.title), 6, titleY, detailX - 10, theme.text);
  viewport.label(lane.detail, detailX, titleY, 91, theme.muted);
  context.beginPath();
  for (const gap of itemsBetween(lane.gaps, ...timeline.range)) {
    const { left, width } = timeline.extentOf(gap, 1);
    context.rect(left, lane.y + LANE_PADDING, width, GAP_HEIGHT);
  }
  context.fillStyle = theme.gap;
  context.fill();
  // A narrow record needs a stronger colour to be seen.
  const shade = (width) => (width > 4 || darkness.matches ? 0 : -7);
  for (const row of lane.rows.filter((each) => viewport.shows(each[0].y, ROW))) {
    context.globalAlpha = timeline.matches ? 0.3 : 1;
    paintRow(
      timeline,
      context,
      row,
      (record) => !timeline.matches?.has(record),
      (record, width) => viewport.colour(timeline.hues.get(record.name), shade(width)),
    );
    context.globalAlpha = 1;
    if (timeline.matches)
      paintRow(
        timeline,
        context,
        row,
        (record) => timeline.matches.has(record),
        () => theme['box-match'],
      );
  }
}

function paintAxis(timeline, context) {
  const { viewport } = timeline;
  const least = Math.max((timeline.length * 120) / (viewport.width - GUTTER), 1);
  const step = [1, 2, 5, 10]
    .map((factor) => factor * 10 ** Math.floor(Math.log10(least)))
    .find((each) => each >= least);
  context.fillStyle = viewport.theme.card;
  context.fillRect(0, viewport.top - 1, viewport.width, AXIS + 1);
  const firstTick = Math.max(Math.ceil(timeline.range[0] / step), 0);
  for (let i = 0; i <= timeline.length / step && (firstTick + i) * step < timeline.range[1]; i++) {
    const ns = (firstTick + i) * step;
    context.fillStyle = viewport.theme.line;
    context.fillRect(Math.round(timeline.xOf(ns)), viewport.top + 4, 1, AXIS - 4);
    viewport.label(formatTime(ns, step), timeline.xOf(ns) + 4, viewport.top + 3, 120, viewport.theme.muted);
  }
}

function paintTimeline(timeline, context) {
  const { viewport, selected } = timeline;
  timeline.lanes.forEach(
    (lane, index) => viewport.shows(lane.y, lane.height) && paintLane(timeline, context, lane, index),
  );
  context.fillStyle = viewport.theme.bad;
  for (const { ns } of timeline.losses)
    if (ns >= timeline.range[0]) context.fillRect(timeline.xOf(ns), viewport.top, 1.5, viewport.height);
  if (selected && selected.end >= timeline.range[0]) {
    const { left, width } = timeline.extentOf(selected, 3);
    Object.assign(context, { strokeStyle: viewport.theme.text, lineWidth: 1.5 });
    context.strokeRect(left, selected.y, width, ROW - 1);
  }
  paintAxis(timeline, context);
}
