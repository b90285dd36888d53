// The tree of frames, and its sums by one measure. A node comes after its parent, so one pass backwards adds them up.
'use strict';

const [ROOT_STACKS, ROOT_SAMPLES, ROOT_NESTED_CALLS] = [0, 1, 2];

// Integers stay exact, however large they get.
function addExactly(left, right) {
  if (typeof left === 'number' && typeof right === 'number' && left + right <= Number.MAX_SAFE_INTEGER)
    return left + right;
  const isWhole = (number) => typeof number === 'bigint' || Number.isSafeInteger(number);
  return isWhole(left) && isWhole(right) ? BigInt(left) + BigInt(right) : Number(left) + Number(right);
}

function buildFrames({ names, nodes }) {
  const frames = nodes.map(([, name, count, weight, ns]) => ({ name: names[name], count, weight, ns, children: [] }));
  frames.forEach((frame, index) => {
    const parent = nodes[index][0] === index ? null : frames[nodes[index][0]];
    Object.assign(frame, { parent, depth: parent ? parent.depth + 1 : 0, root: parent ? parent.root : index });
    parent?.children.push(frame);
  });
  for (const frame of frames) frame.children.sort((left, right) => (left.name < right.name ? -1 : 1));
  return frames;
}

// Gives each frame its `total`, and the part of that which is `below` it. `key` is count, weight or ns.
function sumFrames(frames, key) {
  for (const frame of frames) frame.below = 0;
  for (let i = frames.length - 1; i >= 0; i--) {
    const frame = frames[i];
    // A call's time includes its callees'. Theirs can be more, if they overlap or it never returned.
    const longer = frame.ns > frame.below ? frame.ns : frame.below;
    frame.total = key === 'ns' ? longer : addExactly(frame[key], frame.below);
    if (frame.parent) frame.parent.below = addExactly(frame.parent.below, frame.total);
  }
}

// The frame and all under it that have a width. `enters` may turn back at a frame.
function* framesUnder(top, enters = () => true) {
  for (const waiting = [top]; waiting.length;) {
    const frame = waiting.pop();
    yield frame;
    if (enters(frame)) for (const child of frame.children) if (child.total > 0) waiting.push(child);
  }
}

// The graphs that this run can show, the most telling first. Each has its measures, in the same order.
function flameViews(frames, run, hasCalls, hasSpans) {
  const count = (noun) => ({ label: 'count', key: 'count', format: (amount) => counted(amount, noun) });
  const time = { label: 'time', key: 'ns', format: formatDuration };
  const weights =
    run.weight === null
      ? []
      : [
          {
            label: visible(run.weight),
            key: 'weight',
            format: (amount) =>
              run.weight === 'duration'
                ? formatDuration(amount)
                : `${formatNumber(roundedSum(amount))} ${visible(run.weight)}`,
          },
        ];
  const stacks = {
    label: run.has_stacks ? 'stacks' : 'probes',
    root: ROOT_STACKS,
    measures: [...weights, count('record')],
  };
  const nested = {
    label: 'nested calls',
    root: ROOT_NESTED_CALLS,
    measures: [...(run.weight === 'duration' ? [] : weights), time, count('record')],
  };
  const samples = { label: 'samples', root: ROOT_SAMPLES, measures: [count('sample')] };
  const ofHits = !hasCalls ? [stacks] : run.has_stacks ? [stacks, nested] : hasSpans ? [nested, stacks] : [nested];
  sumFrames(frames, 'count');
  return [...ofHits, samples].filter((view) => frames[view.root].total > 0);
}

// A sum of floats has noise in its last digits.
function roundedSum(amount) {
  return typeof amount === 'bigint' || Number.isInteger(amount) ? amount : Number(amount.toPrecision(12));
}
