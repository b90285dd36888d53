// Reads the run's data, which has one JSON value on each line. Names are indexes into the `names` of `frames`.
//
//   thread     pid, tid, comm, perhaps goroutine. The records and gaps that follow are its own, in call order
//   [...]      a record: its start, its length, whether that is its duration, depth, kind, name, stack node or 0,
//              values, and why it is unfinished
//   gap        start, end, count: records that the timeline leaves out
//   timeline   the time that the records cover, the activity in it, and what was left out
//   frames     names; nodes, each [parent, name, count, weight, ns]. The first three nodes are roots
//   table, histogram, end: as `probectl report --format json` writes them
//   run        what was recorded, with the totals, losses and notes
'use strict';

const KINDS = ['hit', 'call', 'sample', 'span'];

// An integer that a double would round becomes a BigInt. Until then, it is the one member of an object under this key.
const EXACT = '\u0000exact';

function parseExactly(line) {
  if (!/\d{16}/.test(line)) return JSON.parse(line);
  const isRounded = (token) => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
  const marked = line.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) =>
    isRounded(token) ? JSON.stringify({ [EXACT]: token }) : token,
  );
  return JSON.parse(marked, (key, value) => (/^-?\d+$/.test(value?.[EXACT]) ? BigInt(value[EXACT]) : value));
}

function recordOf([start, length, isDuration, depth, kind, name, stack, values, why], thread) {
  const times = { start: Number(start), end: Number(start) + Number(length), duration: isDuration ? length : null };
  return { ...times, depth, kind: KINDS[kind], name, stack, values, why, thread };
}

function readData(text) {
  const data = { threads: [], tables: [], histograms: [] };
  for (const line of text.split('\n').filter(Boolean).map(parseExactly)) {
    const thread = data.threads.at(-1);
    if (Array.isArray(line)) thread.records.push(recordOf(line, thread));
    else if (line.type === 'gap')
      thread.gaps.push({ start: Number(line.start), end: Number(line.end), count: line.count });
    else if (line.type === 'thread') data.threads.push({ ...line, records: [], gaps: [] });
    else if (line.type === 'table') data.tables.push(line);
    else if (line.type === 'histogram') data.histograms.push(line);
    else data[line.type] = line;
  }
  return data;
}
