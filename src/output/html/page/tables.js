// The tables of `probectl report`, which sort by any column.
'use strict';

const ROWS_AT_A_TIME = 200;
const UNBROKEN_CHARACTERS = 40;
const STATISTICS = ['sum', 'mean', 'p50', 'p99', 'max'];

// A string that is not UTF-8 is given in hex too, and that tells it from others.
function textOfBytes(hex) {
  const escaped = (digits) => (digits >= '80' ? `\\x${digits}` : String.fromCharCode(parseInt(digits, 16)));
  return hex.replace(/../g, escaped);
}

// `path` is the value's key in the row's notes and bytes.
function textOfValue(value, path, row, isPart = false) {
  const own = (remarks) => (remarks && Object.hasOwn(remarks, path) ? remarks[path] : null);
  const [note, bytes] = [own(row.notes), own(row.bytes)];
  const more = note ? '...' : '';
  if (value === null) return note ? `<${note}>` : isPart ? 'null' : '-';
  if (typeof value === 'string') {
    const text = bytes ? textOfBytes(bytes) : value;
    return (isPart || !text ? `"${text}"` : text) + more;
  }
  if (typeof value !== 'object') return String(value);
  const textOfPart = (part, step) => textOfValue(part, path + step, row, true);
  if (Array.isArray(value)) {
    const elements = value.map((part, index) => textOfPart(part, `[${index}]`));
    return `[${[...elements, more].filter(Boolean).join(', ')}]`;
  }
  const members = Object.entries(value).map(([key, part]) => `${key}=${textOfPart(part, `.${key}`)}`);
  return `{${members.join(', ')}}`;
}

const hasStatistics = (table) => table.rows.some((row) => row.stats?.count);
const nounOf = (table) => (table.unfinished ? 'unfinished' : table.of);
const isNumber = (value) => typeof value === 'number' || typeof value === 'bigint';

// Durations are grouped in ranges.
const isRange = (key, value) => key === 'duration' && value?.high !== undefined;
const isStack = (key, value) =>
  /^\$?stack$/.test(key) && Array.isArray(value) && value.every((each) => typeof each === 'string');

function textOfKey(key, row) {
  const value = row.keys[key];
  if (isRange(key, value)) return `[${formatDuration(value.low)}, ${formatDuration(value.high)})`;
  if (isStack(key, value)) return visible([...value, ...(row.notes?.[key] ? ['...'] : [])].join(' ← '));
  return visible(textOfValue(value, key, row));
}

// A column has a title, and gives each row's text and what to sort it by.
function keyColumn(key) {
  const text = (row) => textOfKey(key, row);
  const rank = (row) => {
    const value = row.keys[key];
    if (isRange(key, value)) return value.low;
    return isNumber(value) ? value : text(row);
  };
  return { title: visible(key), className: 'value', text, rank };
}

function statisticColumn(name, key) {
  const rank = (row) => row.stats?.[name] ?? null;
  const text = (row) => {
    if (rank(row) === null) return '-';
    const amount = name === 'mean' && typeof rank(row) === 'number' ? Number(rank(row).toPrecision(6)) : rank(row);
    return (row.stats.approximate && name.startsWith('p') ? '~' : '') + formatterOf(key)(amount);
  };
  const exactly = (row) => (key === 'duration' && rank(row) !== null ? `${formatNumber(rank(row))} ns` : '');
  return { title: name, className: 'number', text, rank, exactly };
}

function columnsOf(table) {
  const count = (row) => row.count;
  return [
    { title: nounOf(table), className: 'number', text: (row) => formatNumber(row.count), rank: count },
    { title: 'percent', className: 'number share', text: (row) => formatShare(row.count, table.total), rank: count },
    ...table.sort.map(keyColumn),
    ...(hasStatistics(table) ? STATISTICS.map((name) => statisticColumn(name, table.measured.key)) : []),
  ];
}

const textOrder = new Intl.Collator('en', { numeric: true });

// Numbers come before texts, and what is missing is last either way.
function compareRanks(left, right, direction) {
  if (left === null || right === null) return (left === null) - (right === null);
  if (isNumber(left) !== isNumber(right)) return isNumber(left) ? -1 : 1;
  return direction * (isNumber(left) ? (left > right) - (left < right) : textOrder.compare(left, right));
}

class Table {
  constructor(table) {
    Object.assign(this, { table, columns: columnsOf(table), rows: table.rows, limit: ROWS_AT_A_TIME });
    this.headings = this.columns.map((column, index) =>
      element(
        'th',
        column.className === 'value' ? '' : 'number',
        button(column.title, () => this.sort(index)),
      ),
    );
    this.body = element('tbody');
    this.more = button('', () => this.fill(this.limit + 5 * ROWS_AT_A_TIME));
    this.filter = Object.assign(element('input'), {
      type: 'search',
      placeholder: 'Filter rows',
      hidden: table.rows.length <= 10,
    });
    this.filter.setAttribute('aria-label', 'Filter rows');
    this.filter.addEventListener('input', () => this.fill(ROWS_AT_A_TIME));
    const measured = hasStatistics(table) ? `, with their ${table.measured.key}` : '';
    const title = `${nounOf(table)} by ${table.sort.join(', ')}${measured}`;
    this.element = element(
      'div',
      'table',
      element('div', 'bar', element('h3', '', visible(title)), element('span', 'result'), this.filter),
      element(
        'div',
        'rows',
        element('table', '', element('thead', '', element('tr', '', ...this.headings)), this.body),
        this.more,
      ),
      showCaveat(element('p', 'caveat'), this.omissions()),
    );
    this.fill(ROWS_AT_A_TIME);
  }

  // A row without any value has dashes, and needs no more words.
  omissions() {
    const { rows, rest, other, measured } = this.table;
    const unavailable = rows.reduce((total, { stats }) => total + (stats?.count ? stats.unavailable : 0), 0);
    return [
      rest &&
        `Not listed: ${counted(rest.rows, 'more row')} of ${counted(rest.count, 'record')}. --top sets the number of rows.`,
      other && `There were too many different keys to keep, so no row has the last ones: ${counted(other, 'record')}.`,
      unavailable &&
        `The statistics leave out ${counted(unavailable, 'record')} whose ${visible(measured.key)} is unavailable.`,
      rows.some((row) => row.stats?.approximate) && '~ marks an approximate percentile.',
    ];
  }

  // The first click puts large numbers or early letters first.
  sort(index) {
    const [column, heading] = [this.columns[index], this.headings[index]];
    const before = heading.getAttribute('aria-sort');
    const ascends = before ? before === 'descending' : column.className === 'value';
    for (const each of this.headings) each.removeAttribute('aria-sort');
    heading.setAttribute('aria-sort', ascends ? 'ascending' : 'descending');
    this.rows = this.rows
      .map((row) => [column.rank(row), row])
      .sort(([left], [right]) => compareRanks(left, right, ascends ? 1 : -1))
      .map(([, row]) => row);
    this.fill(ROWS_AT_A_TIME);
  }

  rowOf(row) {
    const cells = this.columns.map((column) =>
      Object.assign(element('td', column.className, column.text(row)), { title: column.exactly?.(row) ?? '' }),
    );
    // A value may break anywhere, so a long one in another row would squeeze its column to a few letters.
    for (const cell of cells.filter((each) => each.className === 'value'))
      cell.style.minWidth = `calc(${Math.min(cell.textContent.length, UNBROKEN_CHARACTERS)}ch + 21px)`;
    const made = element('tr', '', ...cells);
    made.style.setProperty('--share', formatShare(row.count, this.table.total));
    return made;
  }

  fill(limit) {
    const test = searchFor(this.filter.value);
    const keys = this.columns.filter((column) => column.className === 'value');
    const rows = test ? this.rows.filter((row) => keys.some((column) => test(column.text(row)))) : this.rows;
    this.limit = limit;
    this.body.replaceChildren(...rows.slice(0, limit).map((row) => this.rowOf(row)));
    this.more.hidden = rows.length <= limit;
    this.more.textContent = `Show more of the ${counted(rows.length, 'row')}`;
  }
}

function showTables({ tables }) {
  const shown = tables.filter((table) => table.rows.length);
  byId('tables').append(...shown.map((table) => new Table(table).element));
  byId('tables').hidden = !shown.length;
}
