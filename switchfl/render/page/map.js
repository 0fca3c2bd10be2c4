// The map: geometry in cells, a view that zooms and pans, and what is drawn on it.

const X_STEP = [0, 1, 0, -1];
const Y_STEP = [-1, 0, 1, 0];
const MAX_CELL_PIXELS = 120;
const CHOSEN_COLOUR = "#b0569c";
const FOLLOWING_REACH = 0.25; // how far from the centre a followed train may get, as a share of the view
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** The quadratic curve through a node's cell, as start, control and end point. It matches `layout.py`. */
function curveOf(node, exit) {
  const [x, y] = [nodes.column[node] + 0.5, nodes.row[node] + 0.5];
  const [heading, side] = [nodes.heading[node], nodes.side[exit][node]];
  const [dx, dy] = [X_STEP[heading] / 2, Y_STEP[heading] / 2];
  const beyond = side === (heading + 2) % 4 ? 1.5 : 0;
  return [x - dx, y - dy, x + dx * beyond, y + dy * beyond, x + X_STEP[side] / 2, y + Y_STEP[side] / 2];
}

function addCurve(path, node, exit) {
  const [x, y, ...rest] = curveOf(node, exit);
  path.moveTo(x, y);
  path.quadraticCurveTo(...rest);
}

/** Where a train is, `share` of the way from one sighting to the next. */
function placeOf(row, nextRow = row, share = 0) {
  const moves = sightings.node[nextRow] >= 0 && sightings.node[nextRow] !== sightings.node[row];
  let t = moves ? 0.499 + share : 0.499;
  if (t > 1) [row, t] = [nextRow, t - 1];
  const [x0, y0, x1, y1, x2, y2] = curveOf(sightings.node[row], sightings.exit[row]);
  const [ax, ay, bx, by] = [x0 + (x1 - x0) * t, y0 + (y1 - y0) * t, x1 + (x2 - x1) * t, y1 + (y2 - y1) * t];
  return { x: ax + (bx - ax) * t, y: ay + (by - ay) * t, angle: Math.atan2(by - ay, bx - ax) };
}

/** Where to look for a train: on the map, or else at its start or target. */
function focusOf(train, time) {
  const tick = Math.floor(time);
  const row = latestRow(sightings, train, tick);
  if (sightings.node[row] >= 0) return placeOf(row, latestRow(sightings, train, tick + 1), time - tick);
  const [y, x] = data.trains[train][sightings.status[row] === Status.ARRIVED ? "target" : "start"];
  return { x: x + 0.5, y: y + 0.5 };
}

class MapView {
  constructor(canvas) {
    this.canvas = canvas;
    this.ground = document.createElement("canvas");
    this.track = new Path2D();
    rails.node.forEach((node, row) => addCurve(this.track, node, rails.exit[row]));
    this.switches = new Map();
    nodes.switch.forEach((number, node) => number >= 0 && this.switches.set(number, node));
    this.places = new Map();
    this.fitted = data.bounds;
    this.resize();
  }

  resize() {
    [this.width, this.height] = [this.canvas.clientWidth, this.canvas.clientHeight];
    for (const canvas of [this.canvas, this.ground]) {
      canvas.width = Math.max(this.width * devicePixelRatio, 1);
      canvas.height = Math.max(this.height * devicePixelRatio, 1);
    }
    this.groundView = null;
    if (this.fitted) this.fit(this.fitted);
  }

  scaleToFit(width, height) {
    return Math.max(Math.min((this.width - 70) / width, (this.height - 40) / height, 60), 0.05);
  }

  /** Show this rectangle, also after a resize, until the user zooms or pans. */
  fit(bounds = data.bounds) {
    const [x, y, width, height] = (this.fitted = bounds);
    [this.x, this.y, this.scale] = [x + width / 2, y + height / 2, this.scaleToFit(width, height)];
  }

  /** The rectangle in view, in the form that `show` takes. */
  get shown() {
    return [...this.pointAt(0, 0), this.width / this.scale, this.height / this.scale];
  }

  show([x, y, width, height]) {
    this.zoom(Math.min(this.width / width, this.height / height) / this.scale);
    [this.x, this.y] = [x + width / 2, y + height / 2];
  }

  /** Pan just enough to keep a place away from the edges. One that is out of sight is brought to the centre. */
  keepInView(place) {
    if (this.fitted === data.bounds) return;
    const [x, y] = this.pixelOf(place);
    const reach = x < 0 || y < 0 || x > this.width || y > this.height ? 0 : FOLLOWING_REACH;
    const shift = (pixel, size) => clamp(pixel, size * (0.5 - reach), size * (0.5 + reach)) - pixel;
    this.pan(shift(x, this.width), shift(y, this.height));
  }

  /** Zoom so that the point under the pixel (px, py) stays there. */
  zoom(factor, px = this.width / 2, py = this.height / 2) {
    const [x, y] = this.pointAt(px, py);
    this.fitted = null;
    const least = this.scaleToFit(...data.bounds.slice(2)) / 2;
    this.scale = clamp(this.scale * factor, least, MAX_CELL_PIXELS);
    [this.x, this.y] = [x - (px - this.width / 2) / this.scale, y - (py - this.height / 2) / this.scale];
  }

  pan(dx, dy) {
    this.fitted = null;
    this.x -= dx / this.scale;
    this.y -= dy / this.scale;
  }

  pointAt(px, py) {
    return [this.x + (px - this.width / 2) / this.scale, this.y + (py - this.height / 2) / this.scale];
  }

  pixelOf({ x, y }) {
    return [(x - this.x) * this.scale + this.width / 2, (y - this.y) * this.scale + this.height / 2];
  }

  get radius() {
    return clamp(0.45 * this.scale, 3.5, 15);
  }

  trainAt(px, py) {
    let [nearest, least] = [-1, this.radius + 5];
    for (const [train, place] of this.places) {
      const [x, y] = this.pixelOf(place);
      const distance = Math.hypot(x - px, y - py);
      if (distance < least) [nearest, least] = [train, distance];
    }
    return nearest;
  }

  useCells(pen) {
    const [x, y] = this.pixelOf({ x: 0, y: 0 });
    pen.setTransform(...[this.scale, 0, 0, this.scale, x, y].map((value) => value * devicePixelRatio));
  }

  stroke(pen, path, colour, cells, leastPixels) {
    pen.strokeStyle = colour;
    pen.lineWidth = Math.max(cells, leastPixels / this.scale);
    pen.stroke(path);
  }

  /** The track changes only with the view, so it is kept as an image. */
  drawGround() {
    const view = [this.x, this.y, this.scale].join();
    if (view === this.groundView) return;
    this.groundView = view;
    const pen = this.ground.getContext("2d");
    pen.resetTransform();
    pen.fillStyle = data.colours.paper;
    pen.fillRect(0, 0, this.ground.width, this.ground.height);
    this.useCells(pen);
    pen.fillStyle = data.colours.platform;
    pen.fill(squares([...data.platforms, ...data.targets], 0.42));
    this.stroke(pen, squares(data.targets, 0.42), data.colours.faint_ink, 0.02, 0.7);
    this.stroke(pen, this.track, data.colours.track, 0.09, 1);
    pen.fillStyle = data.colours.switch;
    for (const node of this.switches.values()) {
      pen.beginPath();
      pen.arc(nodes.column[node] + 0.5, nodes.row[node] + 0.5, 0.12, 0, 7);
      pen.fill();
    }
  }

  draw(time, chosen) {
    const tick = Math.floor(time);
    const [rows, nextRows] = [sightingsAt(tick), sightingsAt(tick + 1)];
    const pen = this.canvas.getContext("2d");
    this.drawGround();
    pen.resetTransform();
    pen.drawImage(this.ground, 0, 0);
    this.useCells(pen);
    if (chosen >= 0) this.drawJourney(pen, chosen);
    const reserved = new Path2D();
    for (const node of new Set(rows.flatMap(reservedNodes))) addCurve(reserved, node, 0);
    this.stroke(pen, reserved, data.colours.reserved, 0.36, 3.5);
    this.stroke(pen, reserved, data.statuses[Status.MOVING].colour, 0.09, 1);

    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.places.clear();
    rows.forEach((row, train) => {
      if (sightings.node[row] >= 0) this.places.set(train, placeOf(row, nextRows[train], time - tick));
    });
    for (const [train, stuck] of Object.entries(data.stuck)) {
      if (stuck.tick <= tick) for (const other of stuck.waits_for) this.drawWait(pen, Number(train), other);
    }
    for (const train of this.places.keys()) this.drawTrain(pen, train, sightings.status[rows[train]], train === chosen);
  }

  drawJourney(pen, train) {
    const [path, journey] = [new Path2D(), data.trains[train]];
    for (let [row, end] = rowsOf(sightings, train); row < end; row++) {
      if (sightings.node[row] >= 0) addCurve(path, sightings.node[row], sightings.exit[row]);
    }
    this.stroke(pen, path, `${CHOSEN_COLOUR}38`, 0.7, 8);
    const half = Math.max(0.6, 6 / this.scale);
    this.stroke(pen, squares([journey.start, ...journey.stops, journey.target], half), CHOSEN_COLOUR, 0.06, 1.5);
    pen.save();
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: "center", textBaseline: "bottom" });
    Object.assign(pen, { fillStyle: "#8d3a7b", strokeStyle: data.colours.paper, lineWidth: 3 });
    const stops = journey.stops.map((cell, number) => [`stop ${number + 1}`, cell]);
    for (const [name, [row, column]] of [["start", journey.start], ...stops, ["target", journey.target]]) {
      const pixel = this.pixelOf({ x: column + 0.5, y: row + 0.45 - half });
      pen.strokeText(name, ...pixel);
      pen.fillText(name, ...pixel);
    }
    pen.restore();
  }

  /** An arrow that bows to one side, so that two trains waiting for each other give two arrows. */
  drawWait(pen, train, other) {
    const [[x0, y0], [x1, y1]] = [train, other].map((each) => this.pixelOf(this.places.get(each)));
    const length = Math.hypot(x1 - x0, y1 - y0);
    if (length < 5 * this.radius) return;
    const [bendX, bendY] = [(x0 + x1) / 2 - 0.3 * (y1 - y0), (y0 + y1) / 2 + 0.3 * (x1 - x0)];
    const angle = Math.atan2(y1 - bendY, x1 - bendX);
    const back = (pixels, turn) => [x1 - pixels * Math.cos(angle + turn), y1 - pixels * Math.sin(angle + turn)];
    const [tip, head] = [1.2 * this.radius, 1.2 * this.radius + 8];
    pen.strokeStyle = pen.fillStyle = data.statuses[Status.DEADLOCKED].colour;
    pen.lineWidth = 1.2;
    pen.beginPath();
    pen.moveTo(x0, y0);
    pen.quadraticCurveTo(bendX, bendY, ...back(head, 0));
    pen.stroke();
    pen.beginPath();
    for (const corner of [back(tip, 0), back(head, 3.5 / head), back(head, -3.5 / head)]) pen.lineTo(...corner);
    pen.fill();
  }

  drawTrain(pen, train, status, isChosen) {
    const [place, radius] = [this.places.get(train), this.radius];
    const [x, y] = this.pixelOf(place);
    if (x < -30 || y < -30 || x > this.width + 30 || y > this.height + 30) return;
    pen.beginPath();
    pen.arc(x, y, radius, place.angle + 0.87, place.angle - 0.87);
    pen.lineTo(x + 1.55 * radius * Math.cos(place.angle), y + 1.55 * radius * Math.sin(place.angle));
    pen.closePath();
    pen.strokeStyle = isChosen ? CHOSEN_COLOUR : data.colours.paper;
    pen.lineWidth = isChosen ? 7 : Math.min(radius / 3, 2.5);
    pen.stroke();
    pen.fillStyle = data.statuses[status].colour;
    pen.fill();
    if (train in data.lost) {
      Object.assign(pen, { strokeStyle: data.colours.ink, lineWidth: clamp(radius / 6, 1, 2.5) });
      pen.stroke();
    }
    if (radius < 7) return;
    pen.font = `600 ${Math.round(radius * [1.25, 1.1, 0.85, 0.7, 0.6][String(train).length - 1])}px system-ui, sans-serif`;
    Object.assign(pen, { textAlign: "center", textBaseline: "middle", fillStyle: data.statuses[status].ink });
    pen.fillText(train, x, y + 0.5);
  }
}

function squares(cells, half) {
  const path = new Path2D();
  for (const [row, column] of cells) path.roundRect(column + 0.5 - half, row + 0.5 - half, 2 * half, 2 * half, half / 3);
  return path;
}
