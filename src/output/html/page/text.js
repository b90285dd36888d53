// Numbers and strings as text, and text as elements. Nothing on the page is ever parsed as markup.
'use strict';

const byId = (id) => document.getElementById(id);

// `children` are elements or strings; any that is false or null is left out.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child || child === ''));
  return made;
}

function button(label, onClick) {
  const made = element('button', '', label);
  made.addEventListener('click', onClick);
  return made;
}

// Shows the sentences that are not empty or false, or hides the element.
function showCaveat(target, sentences) {
  target.textContent = sentences.filter(Boolean).join(' ');
  target.hidden = !target.textContent;
  return target;
}

// Controls, and the marks that would reorder a line, become escapes.
function visible(text) {
  const letters = { '\n': '\\n', '\t': '\\t', '\r': '\\r' };
  return text.replace(/[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g, (character) => {
    const code = character.charCodeAt(0);
    const [mark, digits] = code < 0x80 ? ['x', 2] : ['u', 4];
    return letters[character] ?? `\\${mark}${code.toString(16).padStart(digits, '0')}`;
  });
}

function formatNumber(number) {
  const isWhole = typeof number === 'bigint' || Number.isSafeInteger(number);
  return isWhole ? number.toLocaleString('en-US') : String(number);
}

const counted = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;

// As probectl's text has them: 850ns, 2.1us, 12.0s.
function formatDuration(ns) {
  let amount = Number(ns);
  if (amount < 999.5) return `${Math.round(amount)}ns`;
  for (const unit of ['us', 'ms', 's']) {
    const tenths = Math.round(amount / 100);
    if (tenths < 10000 || unit === 's') return `${(tenths / 10).toFixed(1)}${unit}`;
    amount /= 1000;
  }
}

// Seconds since the run began, with the digits that tell times `step` apart.
function formatTime(ns, step = 1) {
  const decimals = Math.min(Math.max(9 - Math.floor(Math.log10(step)), 0), 9);
  return `${(ns / 1e9).toFixed(decimals)}s`;
}

const formatShare = (part, whole) => `${(whole ? (100 * Number(part)) / Number(whole) : 0).toFixed(2)}%`;
const formatterOf = (key) => (key === 'duration' ? formatDuration : formatNumber);

// Text is found as it is, in either case; /text/ is a regular expression. Returns a test, or null for no search.
function searchFor(query) {
  if (!query) return null;
  const pattern = /^\/(.+)\/$/.exec(query);
  try {
    const expression = pattern && new RegExp(pattern[1]);
    if (expression) return (text) => expression.test(text);
  } catch {
    // It is no regular expression, so it is text.
  }
  const wanted = query.toLowerCase();
  return (text) => text.toLowerCase().includes(wanted);
}
