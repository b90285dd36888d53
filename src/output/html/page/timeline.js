// The timeline: the activity of the whole run on top, and under it the lanes in the time that is zoomed to.
'use strict';

const GUTTER = 170;
const AXIS = 22;
const ACTIVITY_HEIGHT = 34;
const HUES = [212, 152, 36, 268, 188, 330, 92, 16, 236, 54, 296, 170];

class Timeline {
  constructor(data, frames) {
    const { timeline, run } = data;
    const losses = run.losses.map(([ns, count]) => ({ ns: Number(ns), count }));
    const [first, last] = [Number(timeline.first_ns), Number(timeline.last_ns)];
    const margin = Math.max((last - first) / 200, 50);
    Object.assign(this, { frames, losses, first, last, names: data.frames.names, activity: timeline.activity });
    this.whole = [Math.min(first, losses[0]?.ns ?? first) - margin, Math.max(last, losses.at(-1)?.ns ?? last) + margin];
    this.lanes = buildLanes(data, AXIS);
    this.records = this.lanes.flatMap((lane) => lane.rows.flat()).sort((left, right) => left.start - right.start);
    const names = [...new Set(this.records.map((record) => record.name))];
    this.hues = new Map(names.map((name, index) => [name, HUES[index % HUES.length]]));
    this.overview = new Viewport(byId('timeline-activity'), (context) => this.paintActivity(context));
    this.viewport = new Viewport(byId('timeline-view'), (context) => this.paint(context));
    this.overview.setHeight(ACTIVITY_HEIGHT);
    this.viewport.setHeight(this.lanes.reduce((height, lane) => height + lane.height, AXIS));
    this.listen();
    this.show(...this.whole);
  }

  listen() {
    const { overview, viewport } = this;
    const timeOfBar = (place) => this.timeAt(place.x, this.whole);
    overview.onDrag({
      move: (from, to) => this.show(...[timeOfBar(from), timeOfBar(to)].sort((left, right) => left - right)),
      click: (place) => this.centre(timeOfBar(place), this.length),
    });
    let grabbed;
    viewport.onDrag({
      start: () => { grabbed = this.range; },
      move: (from, to) => this.show(...grabbed.map((ns) => ns + this.timeAt(from.x, grabbed) - this.timeAt(to.x, grabbed))),
      click: (place) => this.select(this.recordAt(place)),
    });
    viewport.on('dblclick', (place) => this.reveal(this.recordAt(place)));
    viewport.on('pointermove', (place, event) => this.hover(place, event));
    viewport.on('wheel', (place, event) => this.turnWheel(place, event), { passive: false });
    byId('timeline-view').addEventListener('keydown', (event) => this.press(event));
    byId('timeline-in').addEventListener('click', () => this.zoom(1 / 2));
    byId('timeline-out').addEventListener('click', () => this.zoom(2));
    byId('timeline-reset').addEventListener('click', () => this.show(...this.whole));
    byId('timeline-search').addEventListener('input', () => this.search());
    byId('timeline-search').addEventListener('keydown', (event) => event.key === 'Enter' && this.goToMatch(event.shiftKey ? -1 : 1));
  }

  // Where things are

  get length() {
    return this.range[1] - this.range[0];
  }

  timeAt(x, [from, to] = this.range) {
    return from + ((x - GUTTER) / (this.viewport.width - GUTTER)) * (to - from);
  }

  xOf(ns, [from, to] = this.range) {
    return GUTTER + ((ns - from) / (to - from)) * (this.viewport.width - GUTTER);
  }

  laneAt({ x, y }) {
    const isOnLanes = x >= GUTTER && y >= this.viewport.top + AXIS;
    return isOnLanes ? this.lanes.find((lane) => lane.y <= y && y < lane.y + lane.height) : undefined;
  }

  // The nearest within a few pixels, as most records are narrower than one.
  nearest(row, x) {
    const ns = this.timeAt(x);
    const distance = (item) => Math.max(item.start - ns, ns - item.end, 0);
    return [...itemsBetween(row ?? [], this.timeAt(x - 4), this.timeAt(x + 4))]
      .reduce((best, item) => (best && distance(best) < distance(item) ? best : item), null);
  }

  recordAt(place) {
    const lane = this.laneAt(place);
    return lane && this.nearest(lane.rows[Math.floor((place.y - lane.rowsY) / ROW)], place.x);
  }

  // Moving

  show(from, to) {
    const SHORTEST = 50;
    const length = Math.min(Math.max(to - from, SHORTEST), this.whole[1] - this.whole[0]);
    const start = Math.max(Math.min(from, this.whole[1] - length), this.whole[0]);
    this.range = [start, start + length];
    byId('timeline-status').textContent = `${formatDuration(length)} from ${formatTime(Math.max(start, 0), length / 100)}`;
    hideTooltip();
    this.overview.redraw();
    this.viewport.redraw();
  }

  centre(ns, length) {
    this.show(ns - length / 2, ns + length / 2);
  }

  zoom(factor, around = this.range[0] + this.length / 2) {
    this.show(...this.range.map((ns) => around + (ns - around) * factor));
  }

  pan(share) {
    this.show(...this.range.map((ns) => ns + share * this.length));
  }

  turnWheel(place, event) {
    const pixels = event.deltaMode ? 30 : 1; // else it counts in lines
    const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) this.zoom(Math.exp((event.deltaY * pixels) / 200), this.timeAt(place.x));
    else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) this.pan((sideways * pixels) / this.viewport.width);
    else return;
    event.preventDefault();
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (['+', '=', 'w'].includes(event.key)) this.zoom(2 / 3);
    else if (['-', 's'].includes(event.key)) this.zoom(3 / 2);
    else if (['ArrowLeft', 'a'].includes(event.key)) this.pan(-0.15);
    else if (['ArrowRight', 'd'].includes(event.key)) this.pan(0.15);
    else if (event.key === 'Escape') this.show(...this.whole);
    else return;
    event.preventDefault();
  }

  reveal(record) {
    if (!record) return;
    this.centre((record.start + record.end) / 2, (record.end - record.start) * 1.5 || Math.min(this.length, 1e5));
    const { box } = this.viewport;
    if (record.y < box.scrollTop + AXIS || record.y + ROW > box.scrollTop + box.clientHeight)
      box.scrollTop = record.y - box.clientHeight / 2;
  }

  // Records

  textOf(record) {
    return visible(this.names[record.name] + record.values);
  }

  timingOf(record) {
    const lasts = record.kind === 'call' || record.kind === 'span';
    const length = record.duration === null ? 'unknown duration' : formatDuration(record.duration);
    const unfinished = record.why === null ? '' : `, unfinished: ${visible(record.why)}`;
    return `${record.kind}${lasts ? ` of ${length}` : ''} at ${formatTime(record.start)}${unfinished}`;
  }

  hover(place, event) {
    const record = !event.buttons && this.recordAt(place);
    const lane = this.laneAt(place);
    const gap = lane && place.y < lane.rowsY && this.nearest(lane.gaps, place.x);
    const loss = lane && this.losses.find((each) => Math.abs(this.xOf(each.ns) - place.x) < 3);
    this.viewport.canvas.style.cursor = record ? 'pointer' : '';
    if (record)
      showTooltip(event, element('div', 'value', this.textOf(record).replace(/(?<=^.{400}).+/, '…')),
        element('div', 'muted', this.timingOf(record)));
    else if (loss) showTooltip(event, `${formatNumber(loss.count)} lost at ${formatTime(loss.ns)}, of all threads`);
    else if (gap) showTooltip(event, `${counted(gap.count, 'record')} not drawn here`);
    else hideTooltip();
  }

  select(record) {
    const panel = byId('timeline-record');
    this.selected = record;
    panel.hidden = !record;
    this.viewport.redraw();
    if (!record) return;
    const callers = element('ol', 'muted');
    for (let frame = this.frames[record.stack]; frame.depth > 1; frame = frame.parent)
      callers.append(element('li', 'value', visible(frame.name)));
    const { comm, pid, tid, goroutine } = record.thread;
    const more = goroutine ? ` goroutine ${goroutine}` : pid === tid ? '' : ` in process ${pid}`;
    const thread = `${visible(this.names[comm])}/${tid}${more}`;
    panel.replaceChildren(element('div', 'value', this.textOf(record)),
      element('div', record.why === null ? 'muted' : 'bad', `${this.timingOf(record)} · ${thread}`),
      record.stack ? callers : '');
  }

  search() {
    const test = searchFor(byId('timeline-search').value);
    const found = test ? this.records.filter((record) => test(`${this.textOf(record)}${record.why === null ? '' : ` unfinished: ${record.why}`}`)) : [];
    this.matches = test && new Set(found);
    byId('timeline-matches').textContent = test ? `${formatNumber(found.length)} found · Enter goes to the next` : '';
    this.viewport.redraw();
  }

  goToMatch(step) {
    const found = [...(this.matches ?? [])];
    if (!found.length) return;
    const at = found.indexOf(this.selected);
    const next = at < 0 && step < 0 ? found.length - 1 : (at + step + found.length) % found.length;
    byId('timeline-matches').textContent = `${formatNumber(next + 1)} of ${formatNumber(found.length)}`;
    this.select(found[next]);
    this.reveal(found[next]);
  }

  // Painting

  paintActivity(context) {
    const { theme } = this.overview;
    const tallest = Math.max(...this.activity);
    const x = (ns) => this.xOf(ns, this.whole);
    this.overview.label('all records', 0, ACTIVITY_HEIGHT - ROW, GUTTER, theme.muted);
    if (this.length < this.whole[1] - this.whole[0] - 1) {
      context.fillStyle = theme['accent-soft'];
      context.fillRect(x(this.range[0]), 0, x(this.range[1]) - x(this.range[0]), ACTIVITY_HEIGHT);
      context.fillStyle = theme.text;
      for (const edge of this.range) context.fillRect(x(edge) - 0.5, 0, 1, ACTIVITY_HEIGHT);
    }
    const width = (x(this.last) - x(this.first)) / this.activity.length;
    context.beginPath();
    this.activity.forEach((count, index) => {
      const height = Math.ceil((count / tallest) * (ACTIVITY_HEIGHT - 4));
      context.rect(x(this.first) + index * width, ACTIVITY_HEIGHT - height, Math.max(width, 1), height);
    });
    context.globalAlpha = 0.5;
    context.fillStyle = theme.accent;
    context.fill();
    context.globalAlpha = 1;
    context.fillStyle = theme.bad;
    for (const loss of this.losses) context.fillRect(x(loss.ns), 0, 1.5, ACTIVITY_HEIGHT);
  }

  // Of the records that share a pixel, only the first is painted.
  paintRow(context, row, isPainted, colourOf) {
    const { viewport } = this;
    let paintedUntil = -1;
    for (const record of itemsBetween(row, ...this.range)) {
      const left = Math.max(Math.round(this.xOf(record.start)), GUTTER);
      const width = Math.max(Math.min(Math.round(this.xOf(record.end)), viewport.width) - left, record.duration ? 1 : 3);
      if (left + width <= paintedUntil || !isPainted(record)) continue;
      paintedUntil = left + width;
      context.fillStyle = colourOf(record, width);
      context.fillRect(left, record.y, width > 4 ? width - 1 : width, ROW - 1);
      if (width > 26) viewport.label(this.textOf(record), left + 4, record.y, width - 8, viewport.theme['on-box']);
      if (record.why === null) continue;
      context.fillStyle = viewport.theme.bad;
      context.fillRect(left, record.y + ROW - 3, width, 2);
    }
  }

  paintLane(context, lane, index) {
    const { viewport } = this;
    const { theme } = viewport;
    context.fillStyle = index % 2 ? theme.card : theme.stripe;
    context.fillRect(0, lane.y, viewport.width, lane.height);
    const titleY = Math.min(Math.max(lane.y + LANE_PADDING, viewport.top + AXIS), lane.y + lane.height - ROW);
    const detailX = GUTTER - 10 - Math.min(context.measureText(lane.detail).width, 90);
    viewport.label(visible(lane.title), 6, titleY, detailX - 10, theme.text);
    viewport.label(lane.detail, detailX, titleY, 91, theme.muted);
    context.beginPath();
    for (const gap of itemsBetween(lane.gaps, ...this.range)) {
      const left = Math.max(this.xOf(gap.start), GUTTER);
      context.rect(left, lane.y + LANE_PADDING, Math.max(Math.min(this.xOf(gap.end), viewport.width) - left, 1), GAP_HEIGHT);
    }
    context.fillStyle = theme.gap;
    context.fill();
    // A narrow record needs a stronger colour to be seen.
    const shade = (width) => (width > 4 || darkness.matches ? 0 : -7);
    for (const row of lane.rows.filter((each) => viewport.shows(each[0].y, ROW))) {
      context.globalAlpha = this.matches ? 0.3 : 1;
      this.paintRow(context, row, (record) => !this.matches?.has(record),
        (record, width) => viewport.colour(this.hues.get(record.name), shade(width)));
      context.globalAlpha = 1;
      if (this.matches) this.paintRow(context, row, (record) => this.matches.has(record), () => theme['box-match']);
    }
  }

  paintAxis(context) {
    const { viewport } = this;
    const least = Math.max((this.length * 120) / (viewport.width - GUTTER), 1);
    const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(least))).find((each) => each >= least);
    context.fillStyle = viewport.theme.card;
    context.fillRect(0, viewport.top - 1, viewport.width, AXIS + 1);
    const firstTick = Math.max(Math.ceil(this.range[0] / step), 0);
    for (let i = 0; i <= this.length / step && (firstTick + i) * step < this.range[1]; i++) {
      const ns = (firstTick + i) * step;
      context.fillStyle = viewport.theme.line;
      context.fillRect(Math.round(this.xOf(ns)), viewport.top + 4, 1, AXIS - 4);
      viewport.label(formatTime(ns, step), this.xOf(ns) + 4, viewport.top + 3, 120, viewport.theme.muted);
    }
  }

  paint(context) {
    const { viewport, selected } = this;
    this.lanes.forEach((lane, index) => viewport.shows(lane.y, lane.height) && this.paintLane(context, lane, index));
    context.fillStyle = viewport.theme.bad;
    for (const { ns } of this.losses)
      if (ns >= this.range[0]) context.fillRect(this.xOf(ns), viewport.top, 1.5, viewport.height);
    if (selected && selected.end >= this.range[0]) {
      const left = Math.max(this.xOf(selected.start), GUTTER);
      Object.assign(context, { strokeStyle: viewport.theme.text, lineWidth: 1.5 });
      context.strokeRect(left, selected.y, Math.max(Math.min(this.xOf(selected.end), viewport.width) - left, 3), ROW - 1);
    }
    this.paintAxis(context);
  }
}

function explainThinning(timeline) {
  const isThinned = timeline.drawn < timeline.records;
  showCaveat(byId('timeline-caveat'), !isThinned ? [] : [
    `The timeline draws and searches ${formatNumber(timeline.drawn)} of the ${formatNumber(timeline.records)} records.`,
    timeline.longest_kept && `It has evenly spread stretches in full, each probe's ${formatNumber(timeline.longest_kept)} ` +
      'longest calls or first hits, and the calls around those.',
    timeline.too_deep && `${counted(timeline.too_deep, 'record')} lie deeper than its ${timeline.rows} rows.`,
    timeline.more_threads && `It has no room for the last ${counted(timeline.more_threads, 'thread')}.`,
    timeline.is_cut && 'Even so it grew too large, and lacks all the records from some point on.',
    'Grey strips mark what is left out. The bars above it, the flame graph, the tables and the histograms count every record.',
  ]);
}

function showTimeline(data, frames) {
  if (!data.timeline.records) return;
  byId('timeline').hidden = false;
  explainThinning(data.timeline);
  new Timeline(data, frames);
}
