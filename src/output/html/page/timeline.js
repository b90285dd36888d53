// The timeline: the activity of the whole run on top, and under it the lanes in the time that is zoomed to.
'use strict';

const GUTTER = 170;
const AXIS = 22;
const ACTIVITY_HEIGHT = 34;
const HUES = [212, 152, 36, 268, 188, 330, 92, 16, 236, 54, 296, 170]; // for the names, in turn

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
    this.overview = new Viewport(byId('timeline-activity'), (context) => paintActivity(this, context));
    this.viewport = new Viewport(byId('timeline-view'), (context) => paintTimeline(this, context));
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
      start: () => {
        grabbed = this.range;
      },
      move: (from, to) =>
        this.show(...grabbed.map((ns) => ns + this.timeAt(from.x, grabbed) - this.timeAt(to.x, grabbed))),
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
    byId('timeline-search').addEventListener(
      'keydown',
      (event) => event.key === 'Enter' && this.goToMatch(event.shiftKey ? -1 : 1),
    );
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

  // In whole pixels, and cut to the part that shows.
  extentOf({ start, end }, leastWidth) {
    const left = Math.max(Math.round(this.xOf(start)), GUTTER);
    return { left, width: Math.max(Math.min(Math.round(this.xOf(end)), this.viewport.width) - left, leastWidth) };
  }

  laneAt({ x, y }) {
    const isOnLanes = x >= GUTTER && y >= this.viewport.top + AXIS;
    return isOnLanes ? this.lanes.find((lane) => lane.y <= y && y < lane.y + lane.height) : undefined;
  }

  // The nearest within a few pixels, as most records are narrower than one.
  nearest(row, x) {
    const ns = this.timeAt(x);
    const distance = (item) => Math.max(item.start - ns, ns - item.end, 0);
    return [...itemsBetween(row ?? [], this.timeAt(x - 4), this.timeAt(x + 4))].reduce(
      (best, item) => (best && distance(best) < distance(item) ? best : item),
      null,
    );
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
    byId('timeline-status').textContent =
      `${formatDuration(length)} from ${formatTime(Math.max(start, 0), length / 100)}`;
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
    else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY))
      this.pan((sideways * pixels) / this.viewport.width);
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
      showTooltip(
        event,
        element('div', 'value', this.textOf(record).replace(/(?<=^.{400}).+/, '…')),
        element('div', 'muted', this.timingOf(record)),
      );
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
    panel.replaceChildren(
      element('div', 'value', this.textOf(record)),
      element('div', record.why === null ? 'muted' : 'bad', `${this.timingOf(record)} · ${thread}`),
      record.stack ? callers : '',
    );
  }

  search() {
    const test = searchFor(byId('timeline-search').value);
    const searched = (record) => this.textOf(record) + (record.why === null ? '' : ` unfinished: ${record.why}`);
    const found = test ? this.records.filter((record) => test(searched(record))) : [];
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
}

function sentencesOnThinning(timeline) {
  const { drawn, records, longest_kept: longest, too_deep: deep, more_threads: threads } = timeline;
  if (drawn === records) return [];
  return [
    `The timeline draws and searches ${formatNumber(drawn)} of the ${formatNumber(records)} records.`,
    longest && `It has evenly spread stretches in full, each probe's ${formatNumber(longest)} longest calls or first`,
    longest && 'hits, and the calls around those.',
    deep && `Deeper than its ${timeline.rows} rows: ${counted(deep, 'record')}.`,
    threads && `It has no room for the last ${counted(threads, 'thread')}.`,
    timeline.is_cut && 'Even so it grew too large, and lacks all the records from some point on.',
    'Grey strips mark what is left out.',
    'The bars above it, the flame graph, the tables and the histograms count every record.',
  ];
}

function showTimeline(data, frames) {
  if (!data.timeline.records) return;
  byId('timeline').hidden = false;
  const crowded = countCrowded(new Timeline(data, frames).lanes);
  showCaveat(byId('timeline-caveat'), [
    ...sentencesOnThinning(data.timeline),
    crowded && `Too many were open at once: a lane's last row has ${counted(crowded, 'more record')} than it can show.`,
    crowded && 'A search finds them.',
  ]);
}
