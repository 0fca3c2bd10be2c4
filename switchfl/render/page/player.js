// Time, the chosen train, and the controls that change them. The address keeps both, as #tick=40&train=3.

const PANEL_INTERVAL_MS = 120;
const view = new MapView(byId("map"));
const player = { time: 0, train: -1, playing: false, pages: 1, frameAt: 0, panelsAt: 0, pending: false };

/** Change the player, and redraw on the next frame. */
function update(changes = {}) {
  Object.assign(player, changes);
  player.time = Math.min(Math.max(player.playing ? player.time : Math.round(player.time), 0), data.ticks);
  if (!player.pending) requestAnimationFrame(drawFrame);
  player.pending = true;
}

function drawFrame(now) {
  player.pending = false;
  if (player.playing) {
    const time = player.time + (Math.max(now - player.frameAt, 0) / 1000) * byId("speed").value;
    update({ time, frameAt: now, playing: time < data.ticks });
  }
  const tick = Math.floor(player.time);
  view.draw(player.time, player.train);
  byId("slider").value = tick;
  byId("clock").textContent = `tick ${tick} of ${data.ticks}`;
  // Text costs more than the map, so it is not rebuilt for a zoom, nor on every frame of a playback.
  const shown = [tick, player.train, player.pages, player.playing, byId("forced").checked].join();
  if (shown === player.shown || (player.playing && now - player.panelsAt < PANEL_INTERVAL_MS)) return;
  Object.assign(player, { shown, panelsAt: now });
  byId("play").textContent = player.playing ? "Pause" : "Play";
  byId("train").value = player.train;
  showLegend(tick);
  showJourney(player.train, tick);
  showDecisions(player.train, tick, player.pages);
  clearTimeout(player.addressTimer);
  player.addressTimer = setTimeout(writeAddress, 300);
}

function writeAddress() {
  history.replaceState(null, "", `#tick=${Math.floor(player.time)}${player.train < 0 ? "" : `&train=${player.train}`}`);
}

function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const train = parseInt(fields.get("train"));
  update({ time: parseInt(fields.get("tick")) || 0, train: train in data.trains ? train : -1, playing: false });
}

const goTo = (time) => update({ time, playing: false, pages: 1 });

function togglePlaying() {
  const time = player.time >= data.ticks ? 0 : player.time;
  update({ time, playing: !player.playing, frameAt: performance.now() });
}

/** Choose a train, and bring it into view if it is outside. */
function choose(train) {
  const place = view.places.get(train);
  const [x, y] = place ? view.pixelOf(place) : [0, 0];
  if (x < 0 || y < 0 || x > view.width || y > view.height) [view.x, view.y] = [place.x, place.y];
  update({ train, pages: 1 });
}

function zoomToDeadlock({ tick, trains }) {
  const places = trains.map((train) => placeOf(latestRow(sightings, train, tick)));
  const [xs, ys, margin] = [places.map(({ x }) => x), places.map(({ y }) => y), 5];
  const [x, y] = [Math.min(...xs) - margin, Math.min(...ys) - margin];
  view.fit([x, y, Math.max(...xs) + margin - x, Math.max(...ys) + margin - y]);
}

function changeView(change) {
  change();
  update();
}

function savePicture() {
  const name = `tick-${Math.floor(player.time)}.png`;
  Object.assign(document.createElement("a"), { href: view.canvas.toDataURL(), download: name }).click();
}

const commands = [
  ["back", "ArrowLeft", (event) => goTo(Math.floor(player.time) - (event.shiftKey ? 10 : 1))],
  ["forward", "ArrowRight", (event) => goTo(Math.floor(player.time) + (event.shiftKey ? 10 : 1))],
  ["play", " ", togglePlaying],
  ["zoom-in", "+", () => changeView(() => view.zoom(1.5))],
  ["zoom-out", "-", () => changeView(() => view.zoom(1 / 1.5))],
  ["fit", "0", () => changeView(() => view.fit())],
  ["save", null, savePicture],
];
for (const [id, , command] of commands) byId(id).onclick = command;

addEventListener("keydown", (event) => {
  const ownsKey = event.target.matches(event.key === " " ? "select, button, summary, [type=checkbox]" : "select");
  const command = commands.find(([, key]) => key === event.key)?.[2];
  if (event.key === "Escape") choose(-1);
  if (!command || ownsKey || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  command(event);
});

document.querySelector("aside").onclick = (event) => {
  const { train, tick, deadlock, more } = event.target.dataset;
  if (train) choose(Number(train));
  if (tick) goTo(Number(tick));
  if (deadlock) zoomToDeadlock(data.deadlocks[deadlock]);
  if (more === "") update({ pages: player.pages + 1 });
};
byId("slider").oninput = (event) => goTo(Number(event.target.value));
byId("history").onclick = (event) => goTo((event.offsetX / event.target.clientWidth) * data.ticks);
byId("train").onchange = (event) => choose(Number(event.target.value));
byId("forced").onchange = () => update();

let drag = null;
view.canvas.onpointerdown = (event) => {
  view.canvas.setPointerCapture(event.pointerId);
  drag = { x: event.offsetX, y: event.offsetY, distance: 0 };
};
view.canvas.onpointermove = ({ offsetX: x, offsetY: y }) => {
  if (drag) {
    changeView(() => view.pan(x - drag.x, y - drag.y));
    drag = { x, y, distance: drag.distance + Math.hypot(x - drag.x, y - drag.y) };
  }
  const [column, row] = view.pointAt(x, y).map(Math.floor);
  const node = [...view.switches.values()].find((each) => nodes.row[each] === row && nodes.column[each] === column);
  const train = view.trainAt(x, y);
  byId("pointer").textContent = (node === undefined ? cellName([row, column]) : switchName(node)) + (train < 0 ? "" : `, train ${train}`);
};
view.canvas.onpointerup = (event) => {
  if (drag?.distance < 4) choose(view.trainAt(event.offsetX, event.offsetY));
  drag = null;
};
view.canvas.onpointercancel = () => (drag = null);
view.canvas.onwheel = (event) => {
  event.preventDefault();
  changeView(() => view.zoom(Math.exp(-event.deltaY / 400), event.offsetX, event.offsetY));
};

// Resizing clears a canvas, so it is drawn again at once.
new ResizeObserver(() => {
  view.resize();
  view.draw(player.time, player.train);
  drawHistory();
}).observe(view.canvas);
addEventListener("hashchange", readAddress);

byId("train").append(...data.trains.map((_, train) => new Option(`${train}${train in data.stuck ? " (deadlocks)" : ""}`, train)));
showDeadlocks();
readAddress();
