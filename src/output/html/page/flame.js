// The flame graph, with the outermost frames on top.
'use strict';

class FlameGraph {
  constructor(frames, views, isFull) {
    Object.assign(this, { frames, views, isFull, boxes: [], matches: null });
    this.viewport = new Viewport(byId('flame-view'), (context) => this.paint(context));
    this.viewport.on('pointermove', (place, event) => this.hover(this.frameAt(place), event));
    this.viewport.on('click', (place) => this.zoom(this.frameAt(place) ?? this.top));
    byId('flame-view').addEventListener('keydown', (event) => this.press(event));
    byId('flame-search').addEventListener('input', () => this.search());
    byId('flame-reset').addEventListener('click', () => this.zoom(this.root));
    this.offer(byId('flame-views'), views, (view) => this.showView(view));
  }

  // A row of buttons of which one is pressed: the first, to begin with.
  offer(group, choices, choose) {
    const buttons = choices.map((choice, index) =>
      button(choice.label, () => {
        buttons.forEach((each, at) => each.setAttribute('aria-pressed', at === index));
        choose(choice);
      }),
    );
    group.replaceChildren(...buttons);
    buttons[0].click();
  }

  showView(view) {
    this.root = this.top = this.frames[view.root];
    const CALLEE_DEPTH = 3; // under the root, the thread's name and the caller
    const hasOnlyCallers = this.frames.every((frame) => frame.root !== view.root || frame.depth <= CALLEE_DEPTH);
    showCaveat(byId('flame-caveat'), [
      view.label === 'probes' && 'These records have no stacks. Record with -g to see their callers.',
      view.label === 'stacks' && hasOnlyCallers && 'No stack goes beyond the caller. Record with -g for whole ones.',
      this.isFull &&
        'There were too many different frames to keep. The later ones are counted as [other], under ' +
          'the frames that were known by then.',
    ]);
    this.offer(byId('flame-measures'), view.measures, (measure) => {
      this.measure = measure;
      sumFrames(this.frames, measure.key);
      this.search();
      this.zoom(this.top.total > 0 ? this.top : this.root);
    });
  }

  describe(frame) {
    return `${this.measure.format(frame.total)}, ${formatShare(frame.total, this.root.total)}`;
  }

  zoom(top) {
    const LEAST_SHARE = 1 / 4000; // of a frame that any screen would show
    const isSeen = (frame) => Number(frame.total) >= Number(top.total) * LEAST_SHARE;
    this.top = top;
    let depth = top.depth;
    for (const frame of framesUnder(top, isSeen)) if (isSeen(frame)) depth = Math.max(depth, frame.depth);
    this.viewport.setHeight((depth + 1) * ROW);
    byId('flame-status').textContent = `${visible(top.name)}: ${this.describe(top)}`;
    byId('flame-reset').disabled = top === this.root;
    hideTooltip();
  }

  // Where a match is under another, as in recursion, its width counts once.
  search() {
    const test = searchFor(byId('flame-search').value);
    this.matches = test && ((frame) => frame !== this.root && test(frame.name));
    let total = 0;
    if (test)
      for (const frame of framesUnder(this.root, (each) => !this.matches(each)))
        if (this.matches(frame)) total = addExactly(total, frame.total);
    byId('flame-matches').textContent = test ? `matched ${this.describe({ total })}` : '';
    this.viewport.redraw();
  }

  press(event) {
    const wide = (frames) => frames.filter((frame) => frame.total > 0);
    const siblings = wide(this.top.parent?.children ?? []);
    const next = {
      Escape: this.root,
      ArrowUp: this.top.parent,
      ArrowDown: wide(this.top.children).reduce((one, other) => (one?.total >= other.total ? one : other), null),
      ArrowLeft: siblings[siblings.indexOf(this.top) - 1],
      ArrowRight: siblings[siblings.indexOf(this.top) + 1],
    }[event.key];
    if (!next) return;
    event.preventDefault();
    this.zoom(next);
  }

  frameAt({ x, y }) {
    return this.boxes.find((box) => box.frame.depth === Math.floor(y / ROW) && box.x <= x && x < box.x + box.width)
      ?.frame;
  }

  hover(frame, event) {
    this.viewport.canvas.style.cursor = frame ? 'pointer' : '';
    if (!frame) return hideTooltip();
    const isExact = typeof frame.total === typeof frame.below;
    const own = isExact ? frame.total - frame.below : Number(frame.total) - Number(frame.below);
    const calls = this.measure.key !== 'count' && frame.count ? ` · ${counted(frame.count, 'record')}` : '';
    showTooltip(
      event,
      element('div', 'value', visible(frame.name)),
      element('div', 'muted', `${this.describe(frame)} · itself ${this.measure.format(own)}${calls}`),
    );
  }

  layOut(width) {
    const boxes = [];
    for (let frame = this.top.parent; frame; frame = frame.parent) boxes.push({ frame, x: 0, width });
    const scale = width / Number(this.top.total);
    for (const waiting = [{ frame: this.top, x: 0, width }]; waiting.length;) {
      const box = waiting.pop();
      let { x } = box;
      boxes.push(box);
      for (const frame of box.frame.children) {
        const share = Number(frame.total) * scale;
        if (share >= 0.3) waiting.push({ frame, x, width: share });
        x += share;
      }
    }
    return boxes;
  }

  // Warm, and the same for a name wherever it is.
  colourOf(frame) {
    const { theme } = this.viewport;
    if (this.matches?.(frame)) return theme['box-match'];
    if (frame.depth < 2 || frame.name.startsWith('[')) return theme['box-plain'];
    let hash = 7;
    for (let i = 0; i < frame.name.length; i++) hash = (hash * 31 + frame.name.charCodeAt(i)) % 1000003;
    return this.viewport.colour(8 + (hash % 38), (hash % 7) - 3);
  }

  paint(context) {
    const { viewport } = this;
    this.boxes = this.layOut(viewport.width).filter((box) => viewport.shows(box.frame.depth * ROW, ROW));
    for (const { frame, x, width } of this.boxes) {
      const isDimmed = frame.depth < this.top.depth || (this.matches && !this.matches(frame));
      context.globalAlpha = isDimmed ? 0.55 : 1;
      context.fillStyle = this.colourOf(frame);
      context.fillRect(x, frame.depth * ROW, width > 3 ? width - 1 : width, ROW - 1);
      viewport.label(visible(frame.name), x + 4, frame.depth * ROW, width - 8, viewport.theme['on-box']);
    }
  }
}

function showFlameGraph(data, frames) {
  const has = (kind) => data.threads.some((thread) => thread.records.some((record) => record.kind === kind));
  const views = flameViews(frames, data.run, has('call'), has('span'));
  if (!views.length) return;
  byId('flame').hidden = false;
  new FlameGraph(frames, views, data.frames.is_full);
}
