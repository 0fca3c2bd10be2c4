// The text beside the map, and the strip of train counts above the slider.

const SIDES = ["north", "east", "south", "west"];
const CARDS_AT_ONCE = 20;
const LOST_TRAINS_UNFOLDED = 6;
const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** A button that `controls.js` answers by going to a train, a tick or a deadlock. */
function link(text, destination) {
  const button = element("button", "link", text);
  Object.assign(button.dataset, destination);
  return button;
}

const trainLink = (train) => link(`train ${train}`, { train });
const joined = (parts, separator) => parts.flatMap((part, index) => (index ? [separator, part] : [part]));
const cellName = ([row, column]) => `(${row}, ${column})`;

/** A sentence in which each train and tick is a link. A tick's link also chooses `train`. */
function linked(sentence, train) {
  return sentence.split(/\b((?:train|tick) \d+)/).map((part, index) => {
    const [kind, number] = part.split(" ");
    return index % 2 ? link(part, { train, [kind]: number }) : part;
  });
}

/** Replace an element's content only if it changes, so that focus and selected text last. */
function fill(id, ...children) {
  const fresh = byId(id).cloneNode();
  fresh.append(...children);
  if (!fresh.isEqualNode(byId(id))) byId(id).replaceChildren(...fresh.childNodes);
}

function swatch(colour, shape = "") {
  const made = element("span", `swatch ${shape}`);
  made.style.background = colour;
  return made;
}

function waitLine(train) {
  const others = data.stuck[train].waits_for;
  const cause = others.length ? [" waits for ", ...joined(others.map(trainLink), " or ")] : [" has no way on"];
  return element("p", "wait", trainLink(train), ...cause);
}

function deadlockCard({ tick, trains, queue, seal }, number) {
  const heading = element("p", "", element("b", "", link(`Formed at tick ${tick}`, { tick, deadlock: number })));
  const sealed = link(`Sealed at tick ${seal.tick}`, { tick: seal.tick, train: seal.train, deadlock: number });
  const cause = element("p", "seal", element("b", "", sealed), `: ${seal.explanation}`);
  const card = element("div", "card deadlock", heading, cause, ...trains.map(waitLine));
  if (queue.length) {
    const lines = queue.map(waitLine);
    lines.forEach((line, index) => line.append(element("span", "faint", `, since tick ${data.stuck[queue[index]].tick}`)));
    card.append(element("details", "", element("summary", "", `${queue.length} more stuck behind`), ...lines));
  }
  return card;
}

function showDeadlocks() {
  const cards = data.deadlocks.map(deadlockCard);
  fill("deadlocks", ...(cards.length ? cards : [element("p", "faint", "None in this episode.")]));
}

function showLostTrains() {
  const groups = data.lost_groups.map(({ title, trains }) => {
    const lines = trains.map((train) => element("p", "", trainLink(train), ": ", ...linked(data.lost[train].cause, train)));
    const group = element("details", "", element("summary", "", title), ...lines);
    return Object.assign(group, { open: Object.keys(data.lost).length <= LOST_TRAINS_UNFOLDED });
  });
  fill("lost", ...(groups.length ? groups : [element("p", "faint", "Every train arrives.")]));
}

/** Why a train stands at this tick, if it does. */
function presentCause(train, tick) {
  if (data.stuck[train]?.tick <= tick) return [waitLine(train)];
  const row = latestRow(waits, train, tick);
  const others = waits.others.map((column) => column[row]).filter((other) => other >= 0).reverse();
  const phrase = data.causes[waits.cause[row]]?.replace("{}", others.map((other) => `train ${other}`).join(" or ") || "another train");
  return phrase ? [element("p", "cause", ...linked(`Now ${phrase} since tick ${waits.tick[row]}`, train))] : [];
}

function showJourney(train, tick) {
  if (train < 0) return fill("journey", element("p", "faint", "Click a train for its route and decisions."));
  const [journey, lost] = [data.trains[train], data.lost[train]];
  const status = data.statuses[sightings.status[latestRow(sightings, train, tick)]];
  const ending = lost ? `Ends ${lost.fate}: ${lost.cause}` : `Arrives at tick ${sightings.tick[rowsOf(sightings, train)[1] - 1]}`;
  const due = journey.arrival < 1e9 ? `, due at tick ${journey.arrival}` : "";
  fill(
    "journey",
    element("p", "", swatch(status.colour), element("b", "", status.name)),
    element("p", "", `${[journey.start, ...journey.stops, journey.target].map(cellName).join(" → ")} at speed ${journey.speed}`),
    element("p", "", `May depart at tick ${journey.departure}${due}`),
    element("p", "ending", ...linked(ending, train)),
    ...presentCause(train, tick),
  );
}

function decisionCard(row, tick, ofOneTrain) {
  const [entry, first, repeats] = [decisions.entry[row], decisions.tick[row], decisions.repeats[row]];
  const [mask, reasons] = [element("div", "mask"), new Map()];
  const option = (name, action, open) =>
    mask.append(element("span", action === decisions.action[row] ? "taken" : open ? "open" : "closed", name));
  for (let exit = 0; exit < nodes.exits[entry]; exit++) {
    const [side, closure, blocker] = [SIDES[nodes.side[exit][entry]], decisions.closures[exit][row], decisions.blockers[exit][row]];
    option(side, exit, closure === 0);
    // Two exits that are closed for one reason share a line.
    const key = `${closure} ${blocker}`;
    if (closure) reasons.set(key, { sides: [...(reasons.get(key)?.sides ?? []), side], closure, blocker });
  }
  option("STOP", STOP, true);
  const when = link(repeats > 1 ? `ticks ${first}–${first + repeats - 1}` : `tick ${first}`, { tick: first });
  const where = `${decisions.departure[row] ? "to depart towards" : "at"} ${switchName(entry)}`;
  const from = element("span", "faint", ` from ${SIDES[(nodes.heading[entry] + 2) % 4]}`);
  const who = element("span", "", ...(ofOneTrain ? [] : [trainLink(decisions.train[row]), " "]), where, from);
  const lines = [...reasons.values()].map(({ sides, closure, blocker }) =>
    element("p", "reason", `${sides.join(", ")}: ${data.reasons[closure]}`, ...(blocker < 0 ? [] : [" ", element("span", "whole", "(", trainLink(blocker), ")")])),
  );
  const now = ofOneTrain && isTakenAt(row, tick) ? " now" : "";
  return element("div", `card decision${now}`, element("div", "heading", who, when), mask, ...lines);
}

/** The decisions of one tick, or those of one train round that tick. Only `pages` times a screenful is built. */
function showDecisions(train, tick, pages) {
  let rows;
  if (train < 0) {
    rows = decisionsAt(tick).sort((one, other) => isForced(one) - isForced(other));
  } else {
    const [first, end] = rowsOf(decisions, train);
    rows = Array.from({ length: end - first }, (_, index) => first + index);
  }
  if (!byId("forced").checked) rows = rows.filter((row) => !isForced(row));
  const present = train < 0 ? 0 : rows.findLastIndex((row) => decisions.tick[row] <= tick);
  const start = Math.max(present - 1 - (pages - 1) * CARDS_AT_ONCE, 0);
  const end = Math.min(Math.max(present, 0) + pages * CARDS_AT_ONCE, rows.length);
  const more = (count, word) => (count ? [element("p", "more", link(`${count} ${word}`, { more: "" }))] : []);
  byId("decisions-title").textContent = train < 0 ? `Decisions at tick ${tick}` : `Decisions for train ${train}`;
  fill(
    "decisions",
    ...more(start, "earlier"),
    ...rows.slice(start, end).map((row) => decisionCard(row, tick, train >= 0)),
    ...more(rows.length - end, "more"),
    ...(rows.length ? [] : [element("p", "faint", "None.")]),
  );
}

const counts = statusCounts();

/** What the colours mean, for the page and for a saved picture. */
function legendAt(tick) {
  const statuses = data.statuses.flatMap(({ name, colour }, status) =>
    counts[status].some(Boolean) ? [{ name, colour, count: counts[status][tick] }] : [],
  );
  return [
    ...statuses,
    ...(data.lost_groups.length ? [{ name: "will not arrive", colour: data.colours.paper, shape: "ring" }] : []),
    { name: "reserved", colour: data.colours.reserved, shape: "line" },
    { name: "target", colour: data.colours.platform, shape: "square" },
  ];
}

function showLegend(tick) {
  const items = legendAt(tick).map(({ name, colour, count, shape }) =>
    element("span", "", swatch(colour, shape), ...(shape ? [name] : [element("b", "", count), ` ${name}`])),
  );
  fill("legend", ...items);
}

/** The trains by status, stacked over time, with a mark where each deadlock forms. */
function drawHistory() {
  const canvas = byId("history");
  const width = (canvas.width = Math.round(canvas.clientWidth * devicePixelRatio));
  const height = (canvas.height = Math.round(canvas.clientHeight * devicePixelRatio));
  const [pen, mark] = [canvas.getContext("2d"), 4 * devicePixelRatio];
  const order = ["DEADLOCKED", "BROKEN_DOWN", "HELD", "AT_STOP", "MOVING", "WAITING_TO_DEPART", "NOT_DUE", "ARRIVED"];
  for (let x = 0; x < width; x++) {
    let y = height;
    for (const status of order.map((key) => Status[key])) {
      const share = (counts[status][Math.round((x / width) * data.ticks)] / data.trains.length) * (height - 2 * mark);
      pen.fillStyle = data.statuses[status].colour;
      pen.fillRect(x, (y -= share), 1, share);
    }
  }
  pen.fillStyle = data.statuses[Status.DEADLOCKED].colour;
  for (const { tick } of data.deadlocks) {
    const x = (tick / data.ticks) * width;
    pen.fill(new Path2D(`M${x - mark} 0h${2 * mark}l${-mark} ${1.7 * mark}z`));
  }
}
