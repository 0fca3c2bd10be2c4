// The address keeps the tick, the chosen train and the rectangle in view, as #tick=40&train=3&view=x,y,width,height.

const ADDRESS_INTERVAL_MS = 125; // browsers refuse more than ten changes a second
let addressTimer = null;

function writeAddress() {
  const fields = [`tick=${Math.floor(player.time)}`];
  if (player.train >= 0) fields.push(`train=${player.train}`);
  if (view.fitted !== data.bounds) fields.push(`view=${view.shown.map((cells) => Number(cells.toFixed(3)))}`);
  const address = `#${fields.join("&")}`;
  if (address !== location.hash) history.replaceState(null, "", address);
}

function writeAddressSoon() {
  addressTimer ??= setTimeout(() => {
    addressTimer = null;
    writeAddress();
  }, ADDRESS_INTERVAL_MS);
}

function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [train, shown] = [parseInt(fields.get("train")), (fields.get("view") ?? "").split(",").map(Number)];
  choose(train in data.trains ? train : -1);
  update({ time: parseInt(fields.get("tick")) || 0, playing: false });
  if (shown.length === 4 && shown.every(Number.isFinite) && shown[2] > 0 && shown[3] > 0) view.show(shown);
  else view.fit();
}

addEventListener("hashchange", readAddress);
addEventListener("blur", writeAddress); // as when the user reaches for the address bar
