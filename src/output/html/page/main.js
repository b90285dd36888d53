// Shows each part of the page that the run has something for.
'use strict';

function showPage() {
  const data = readData(byId('data').textContent);
  const frames = buildFrames(data.frames);
  byId('data').remove();
  showHeader(data);
  showFlameGraph(data, frames);
  showTimeline(data, frames);
  showTables(data);
  showHistograms(data);
  showContents();
}

showPage();
