// The histograms of `probectl report`.
'use strict';

const HISTOGRAMS_AT_A_TIME = 12;

// A bar includes the edge nearer to zero.
function rangeOf({ low, high }, format) {
  if (low === high) return format(low);
  return low < 0 ? `(${format(low)}, ${format(high)}]` : `[${format(low)}, ${format(high)})`;
}

function figureOf(histogram) {
  const format = formatterOf(histogram.key);
  const bars = histogram.bars.map((bar) => [rangeOf(bar, format), bar.count]);
  const reasons = Object.entries(histogram.reasons).map(([reason, count]) =>
    element('p', '', `${formatNumber(count)} unavailable: ${visible(reason)}`),
  );
  const tallest = Math.max(...bars.map(([, count]) => count));
  const grid = element('div', 'bars');
  for (const [range, count] of bars) {
    const bar = element('i');
    bar.style.setProperty('--share', count ? `max(1px, ${formatShare(count, tallest)})` : '0');
    grid.append(element('span', 'muted', range), bar, element('span', '', formatNumber(count)));
  }
  const statistics = !histogram.count
    ? []
    : ['min', 'p50', 'p99', 'max'].map(
        (name) => `${name} ${histogram.approximate && name.startsWith('p') ? '~' : ''}${format(histogram[name])}`,
      );
  const count = element('span', 'muted', counted(histogram.count, 'value'));
  return element(
    'figure',
    '',
    element(
      'figcaption',
      '',
      element('h3', '', visible(`${histogram.key} of ${histogram.probe} `), count),
      element('p', '', statistics.join(' · ')),
    ),
    grid,
    ...reasons,
  );
}

function showHistograms({ histograms }) {
  const waiting = histograms.filter((each) => each.count || each.unavailable);
  const more = button('', () => {
    more.before(...waiting.splice(0, HISTOGRAMS_AT_A_TIME).map(figureOf));
    more.textContent = `Show more of the other ${waiting.length}`;
    more.hidden = !waiting.length;
  });
  byId('histograms').hidden = !waiting.length;
  byId('histogram-list').append(more);
  more.click();
}
