// What was recorded, and all that a reader must know before believing the rest.
'use strict';

function showFacts(run, timeline) {
  const began = run.realtime_ns && new Date(Number(run.realtime_ns) / 1e6).toISOString().slice(0, 19).replace('T', ' ');
  const facts = [
    run.host,
    run.kernel && `Linux ${run.kernel}`,
    run.engine && `${run.engine} engine`,
    began && `${began} UTC`,
    timeline.records && `${formatDuration(Number(timeline.last_ns) - Number(timeline.first_ns))} of records`,
  ];
  byId('facts').textContent = visible(facts.filter(Boolean).join(' · '));
}

function showTotals(run) {
  const add = (name, count, isBad) =>
    byId('totals').append(
      element('div', '', element('dt', '', name), element('dd', isBad ? 'bad' : '', formatNumber(count))),
    );
  add(run.hits === 1 ? 'hit' : 'hits', run.hits);
  add('lost', run.lost, run.lost > 0);
  for (const key of ['samples', 'lost_samples', 'filtered', 'unjudged', 'unpaired'])
    if (run[key]) add(key.replace('_', ' '), run[key], key === 'lost_samples' || key === 'unjudged');
}

function showNotes(run) {
  const lost = BigInt(run.lost) + BigInt(run.lost_samples ?? 0);
  const notes = [
    !run.complete && 'The recording was cut short: nothing after the cut is counted.',
    run.signal && `The program was killed by signal ${run.signal}.`,
    !run.signal && run.exit && `The program exited with ${run.exit}.`,
    lost && `Lost records are in no count on this page: there were ${formatNumber(lost)}. The timeline marks when.`,
    run.condition && `This page has only the records that pass: ${run.condition}`,
    run.counts_unfinished && 'The flame graph, tables and histograms count only the unfinished calls and spans.',
    ...run.notes,
    run.more_notes && `The recording has ${counted(run.more_notes, 'more note')}; 'probectl script' prints them.`,
  ].filter(Boolean);
  byId('notes').append(...notes.map((note) => element('li', '', visible(note))));
  byId('notes').hidden = !notes.length;
}

// A run that has attached has no command.
function titleOf({ run, threads, frames }) {
  const mains = threads.filter(({ pid, tid }) => pid === tid);
  const programs = new Set((mains.length ? mains : threads).map(({ comm }) => frames.names[comm]));
  return run.command ?? (programs.size === 1 ? [...programs][0] : (run.host ?? 'recording'));
}

function showHeader(data) {
  const { run, timeline } = data;
  const name = visible(titleOf(data));
  document.title = `${name} · probectl`;
  byId('command').textContent = name;
  showFacts(run, timeline);
  showTotals(run);
  for (const spec of run.specs) byId('specs').append(element('code', '', visible(spec)));
  showNotes(run);
}

function showContents() {
  for (const section of document.querySelectorAll('section:not([hidden])')) {
    const link = element('a', '', section.querySelector('h2').textContent);
    link.href = `#${section.id}`;
    byId('contents').append(link);
  }
}
