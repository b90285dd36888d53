// A picture of any height in a box that scrolls. The canvas is only as large as the box, as browsers limit its size.
'use strict';

const ROW = 19;
const darkness = matchMedia('(prefers-color-scheme: dark)');

function readTheme() {
  const style = getComputedStyle(document.documentElement);
  const names = [
    'card',
    'stripe',
    'line',
    'text',
    'muted',
    'accent',
    'accent-soft',
    'bad',
    'on-box',
    'box-saturation',
    'box-lightness',
    'box-plain',
    'box-match',
    'gap',
    'sans',
  ];
  return Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));
}

class Viewport {
  // `paint` draws the part of the picture from `top` on.
  constructor(box, paint) {
    Object.assign(this, { box, paint, canvas: element('canvas'), top: 0, width: 0, height: 0, isDue: false });
    this.content = box.appendChild(element('div', '', this.canvas));
    this.context = this.canvas.getContext('2d');
    box.addEventListener('scroll', () => this.redraw());
    darkness.addEventListener('change', () => this.redraw());
    new ResizeObserver(() => this.redraw()).observe(box);
    this.canvas.addEventListener('pointerleave', hideTooltip);
  }

  setHeight(height) {
    this.content.style.height = `${height}px`;
    this.canvas.style.height = `${Math.min(height, this.height)}px`;
    this.redraw();
  }

  redraw() {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      this.fitCanvas();
      this.paint(this.context);
    });
  }

  fitCanvas() {
    const { box, canvas, context } = this;
    Object.assign(this, { width: box.clientWidth, height: box.clientHeight, top: box.scrollTop, theme: readTheme() });
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    Object.assign(canvas.style, { width: `${this.width}px`, height: `${this.height}px` });
    context.scale(devicePixelRatio, devicePixelRatio);
    context.translate(0, -Math.round(this.top));
    context.font = `12px ${this.theme.sans}`;
    context.textBaseline = 'middle';
    context.textRendering = 'optimizeSpeed'; // without ligatures, which some fonts make of 0x
  }

  shows(y, height) {
    return y + height > this.top && y < this.top + this.height;
  }

  // The handler gets the pointer's place in the whole picture, and the event.
  on(type, handler, options) {
    this.canvas.addEventListener(
      type,
      (event) => {
        const bounds = this.canvas.getBoundingClientRect();
        handler({ x: event.clientX - bounds.left, y: event.clientY - bounds.top + this.top }, event);
      },
      options,
    );
  }

  // `move` gets the first and the current place. A press that does not move is a click.
  onDrag({ start, move, click }) {
    let from = null;
    let hasMoved = false;
    this.on('pointerdown', (place, event) => {
      if (event.button !== 0) return;
      [from, hasMoved] = [place, false];
      this.canvas.setPointerCapture(event.pointerId);
      start?.();
    });
    this.on('pointermove', (place) => {
      hasMoved ||= from && Math.abs(place.x - from.x) > 3;
      if (from && hasMoved) move(from, place);
    });
    this.on('pointerup', (place) => {
      if (from && !hasMoved) click(place);
      from = null;
    });
    this.on('pointercancel', () => {
      from = null;
    });
  }

  colour(hue, shade = 0) {
    return `hsl(${hue} ${this.theme['box-saturation']} ${parseFloat(this.theme['box-lightness']) + shade}%)`;
  }

  // Cut with an ellipsis to fit the width.
  label(text, x, y, width, colour) {
    const { context } = this;
    const NARROWEST_LETTER = 3;
    if (width < 18) return;
    let length = Math.min(text.length, Math.ceil(width / NARROWEST_LETTER));
    const cut = () => (length < text.length ? `${text.slice(0, length)}…` : text);
    for (let needed; length > 0 && (needed = context.measureText(cut()).width) > width;)
      length = Math.min(length - 1, Math.floor((length * width) / needed));
    context.fillStyle = colour;
    if (length > 0) context.fillText(cut(), x, y + ROW / 2);
  }
}

function showTooltip(event, ...children) {
  const tooltip = byId('tooltip');
  tooltip.replaceChildren(...children);
  Object.assign(tooltip.style, { left: 0, top: 0 });
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  const top = event.clientY + 18 + height < innerHeight ? event.clientY + 18 : event.clientY - height - 8;
  tooltip.style.left = `${Math.max(Math.min(event.clientX + 12, innerWidth - width - 24), 0)}px`;
  tooltip.style.top = `${Math.max(top, 0)}px`;
}

function hideTooltip() {
  byId('tooltip').hidden = true;
}
