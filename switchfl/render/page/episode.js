// The recorded episode: unpacks the tables, and looks trains and decisions up by tick.

const data = JSON.parse(document.getElementById("data").textContent);
const Status = Object.fromEntries(data.statuses.map((status, number) => [status.key, number]));
const STOP = 2;

async function unpackColumn(text) {
  const packed = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const column = new Int32Array(await new Response(stream).arrayBuffer());
  for (let row = 1; row < column.length; row++) column[row] += column[row - 1];
  return column;
}

async function unpackTable(packed) {
  const table = {};
  for (const [name, parts] of Object.entries(packed)) {
    const columns = await Promise.all(parts.map(unpackColumn));
    table[name] = columns.length > 1 ? columns : columns[0];
  }
  return table;
}

const [nodes, rails, sightings, decisions, waits] = await Promise.all(
  ["nodes", "rails", "sightings", "decisions", "waits"].map((name) => unpackTable(data.tables[name])),
);

/** The first row in [low, high) of a sorted column that is above `value`. */
function firstAbove(column, value, low = 0, high = column.length) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (column[middle] > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The rows of a table that belong to one train, as [first, end). */
function rowsOf(table, train) {
  return [firstAbove(table.train, train - 1), firstAbove(table.train, train)];
}

/** The train's latest row at `tick`, or the row before its first. */
function latestRow(table, train, tick) {
  return firstAbove(table.tick, tick, ...rowsOf(table, train)) - 1;
}

function sightingsAt(tick) {
  return data.trains.map((_, train) => latestRow(sightings, train, tick));
}

function isTakenAt(row, tick) {
  return decisions.tick[row] <= tick && tick < decisions.tick[row] + decisions.repeats[row];
}

function isForced(row) {
  return decisions.closures[0][row] !== 0 && decisions.closures[1][row] !== 0;
}

function decisionsAt(tick) {
  const latest = data.trains.map((_, train) => latestRow(decisions, train, tick));
  return latest.filter((row, train) => decisions.train[row] === train && isTakenAt(row, tick));
}

function reservedNodes(row) {
  const last = sightings.reserved_to[row];
  const reserved = last < 0 ? [] : [nodes.ahead[sightings.exit[row]][sightings.node[row]]];
  while (reserved.length && reserved.at(-1) !== last) reserved.push(nodes.ahead[0][reserved.at(-1)]);
  return reserved;
}

/** For each status, how many trains have it at each tick. */
function statusCounts() {
  const counts = data.statuses.map(() => new Int32Array(data.ticks + 1));
  sightings.tick.forEach((tick, row) => {
    counts[sightings.status[row]][tick]++;
    if (sightings.train[row - 1] === sightings.train[row]) counts[sightings.status[row - 1]][tick]--;
  });
  for (const count of counts) for (let tick = 1; tick < count.length; tick++) count[tick] += count[tick - 1];
  return counts;
}

function switchName(node) {
  return `switch_${nodes.row[node]}-${nodes.column[node]}`;
}
