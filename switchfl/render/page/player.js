// Time and the chosen train, and the frame that shows them.

const PANEL_INTERVAL_MS = 120;
const view = new MapView(byId("map"));
const player = { time: 0, train: -1, playing: false, pages: 1, frameAt: 0, panelsAt: 0, pending: false, pressed: false };

/** Change the player, and redraw on the next frame. A paused player is at a whole tick. */
function update(changes = {}) {
  Object.assign(player, changes);
  player.time = clamp(player.playing ? player.time : Math.floor(player.time), 0, data.ticks);
  if (!player.pending) requestAnimationFrame(drawFrame);
  player.pending = true;
}

function drawFrame(now) {
  player.pending = false;
  if (player.playing) {
    const time = player.time + (Math.max(now - player.frameAt, 0) / 1000) * byId("speed").value;
    update({ time, frameAt: now, playing: time < data.ticks });
    follow();
  }
  const tick = Math.floor(player.time);
  view.draw(player.time, player.train);
  byId("slider").value = tick;
  fill("clock", `tick ${tick} of ${data.ticks}`);
  fill("play", player.playing ? "Pause" : "Play");
  writeAddressSoon();
  // A click is lost if its link is replaced between press and release.
  if (!player.pressed) showPanels(tick, now);
}

/** Text costs more than the map, so it is not rebuilt for a zoom, nor on every frame of a playback. */
function showPanels(tick, now) {
  const shown = [tick, player.train, player.pages, player.playing, byId("forced").checked].join();
  if (shown === player.shown || (player.playing && now - player.panelsAt < PANEL_INTERVAL_MS)) return;
  Object.assign(player, { shown, panelsAt: now });
  showLegend(tick);
  showJourney(player.train, tick);
  showDecisions(player.train, tick, player.pages);
}

function follow() {
  if (player.train >= 0) view.keepInView(focusOf(player.train, player.time));
}

function goTo(time) {
  update({ time, playing: false, pages: 1 });
  follow();
}

function togglePlaying() {
  const time = player.time >= data.ticks ? 0 : player.time;
  update({ time, playing: !player.playing, frameAt: performance.now() });
}

function choose(train) {
  byId("train").value = train;
  update({ train, pages: 1 });
}

function changeView(change) {
  change();
  update();
}

/** Zoom round the chosen train, if there is one. */
function zoomBy(factor) {
  follow();
  changeView(() => view.zoom(factor, ...(player.train < 0 ? [] : view.pixelOf(focusOf(player.train, player.time)))));
}

/** Show where a deadlock's trains end up, and where they are now. */
function zoomToDeadlock({ tick, trains }) {
  const places = trains.flatMap((train) => [focusOf(train, tick), focusOf(train, player.time)]);
  const [xs, ys, margin] = [places.map(({ x }) => x), places.map(({ y }) => y), 5];
  const [x, y] = [Math.min(...xs) - margin, Math.min(...ys) - margin];
  view.fit([x, y, Math.max(...xs) + margin - x, Math.max(...ys) + margin - y]);
}
