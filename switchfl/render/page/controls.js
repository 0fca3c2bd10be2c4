// Keys, buttons, links and gestures, and the start of the page.

const RELEASE_MS = 100; // a tap's click comes a little after its release

const commands = [
  ["back", ["ArrowLeft"], (event) => goTo(player.time - (event.shiftKey ? 10 : 1))],
  ["forward", ["ArrowRight"], (event) => goTo(player.time + (event.shiftKey ? 10 : 1))],
  ["play", [" "], togglePlaying],
  ["zoom-in", ["+", "="], () => zoomBy(1.5)],
  ["zoom-out", ["-"], () => zoomBy(1 / 1.5)],
  ["fit", ["0"], () => changeView(() => view.fit())],
  ["save", [], () => savePicture(view, Math.floor(player.time), player.train)],
];
for (const [id, , command] of commands) byId(id).onclick = command;

// A control keeps its own keys only if the user came to it with Tab. One that was clicked has the focus by accident.
let tabbing = false;
addEventListener("pointerdown", () => (tabbing = false));
addEventListener("change", ({ target }) => tabbing || target.blur());
addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Tab") tabbing = true;
  if (key === "Escape") choose(-1);
  const ownsKey = tabbing && target.matches(key === " " ? "select, button, summary, [type=checkbox]" : "select");
  const command = commands.find(([, keys]) => keys.includes(key))?.[2];
  if (!command || ownsKey || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!tabbing) target.blur();
  command(event);
});

const aside = document.querySelector("aside");
let releaseTimer = null;
aside.onpointerdown = ({ target }) => {
  clearTimeout(releaseTimer);
  player.pressed = target.matches(".link");
};
for (const type of ["pointerup", "pointercancel", "contextmenu"]) {
  addEventListener(type, () => {
    if (player.pressed) releaseTimer = setTimeout(() => update({ pressed: false }), RELEASE_MS);
  });
}
aside.onclick = ({ target }) => {
  const { train, tick, deadlock, more } = target.dataset;
  update({ pressed: false });
  if (train) choose(Number(train));
  if (tick) goTo(Number(tick));
  if (deadlock) zoomToDeadlock(data.deadlocks[deadlock]);
  else if (train) follow();
  if (deadlock && train) requestAnimationFrame(() => aside.querySelector(".now")?.scrollIntoView({ block: "nearest" }));
  if (more === "") update({ pages: player.pages + 1 });
};
byId("slider").oninput = (event) => goTo(Number(event.target.value));
byId("history").onclick = (event) => goTo(Math.round((event.offsetX / event.target.clientWidth) * data.ticks));
byId("forced").onchange = () => update();
byId("train").onchange = (event) => {
  choose(Number(event.target.value));
  follow();
};

// One finger or the mouse pans, and two fingers also zoom.
const fingers = new Map();
let press = null;

function grip() {
  const [[x0, y0], [x1, y1] = [x0, y0]] = fingers.values();
  return { x: (x0 + x1) / 2, y: (y0 + y1) / 2, spread: Math.hypot(x1 - x0, y1 - y0) };
}

view.canvas.onpointerdown = ({ pointerId, offsetX: x, offsetY: y }) => {
  view.canvas.setPointerCapture(pointerId);
  fingers.set(pointerId, [x, y]);
  // The train is taken now, as during play it has moved on by the release.
  press = fingers.size === 1 ? { x, y, train: view.trainAt(x, y) } : null;
};
view.canvas.onpointermove = ({ pointerId, offsetX: x, offsetY: y }) => {
  if (press && Math.hypot(x - press.x, y - press.y) >= 5) press = null;
  if (fingers.has(pointerId) && !press) {
    const before = grip();
    fingers.set(pointerId, [x, y]);
    const after = grip();
    changeView(() => view.pan(after.x - before.x, after.y - before.y));
    if (before.spread && after.spread) view.zoom(after.spread / before.spread, after.x, after.y);
  }
  const [column, row] = view.pointAt(x, y).map(Math.floor);
  const node = [...view.switches.values()].find((each) => nodes.row[each] === row && nodes.column[each] === column);
  const train = view.trainAt(x, y);
  byId("pointer").textContent = (node === undefined ? cellName([row, column]) : switchName(node)) + (train < 0 ? "" : `, train ${train}`);
};
view.canvas.onpointerup = view.canvas.onpointercancel = ({ pointerId, type }) => {
  if (press && type === "pointerup") choose(press.train);
  fingers.delete(pointerId);
  press = null;
};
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

byId("train").append(...data.trains.map((_, train) => new Option(train in data.lost ? `${train} (${data.lost[train].fate})` : train, train)));
showDeadlocks();
showLostTrains();
// The legend's lines take room from the map, which must have its final size before the address sets its view.
showLegend(0);
view.resize();
readAddress();
