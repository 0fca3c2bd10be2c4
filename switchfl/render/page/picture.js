// The view as a PNG file, with the episode, the tick and the legend beneath it.

const CAPTION = { margin: 12, line: 20, font: "13px system-ui, sans-serif" };
const SYMBOLS = { line: [0, -3, 14, 6, 2], square: [2, -5, 10, 10, 2], round: [2, -5, 10, 10, 5] };
const SYMBOL_WIDTH = 18;

/** Give each piece of a paragraph its place, and begin a new line where one would not fit. */
function flow(pen, paragraphs, width) {
  let y = CAPTION.margin - CAPTION.line / 2;
  return paragraphs.flatMap((pieces) => {
    let x = Infinity;
    return pieces.map((piece) => {
      pen.font = piece.font ?? CAPTION.font;
      const wide = pen.measureText(`${piece.text} `).width + (piece.colour ? SYMBOL_WIDTH + 8 : 0);
      if (x + wide > width) [x, y] = [CAPTION.margin, y + CAPTION.line];
      x += wide;
      return { ...piece, font: pen.font, x: x - wide, y };
    });
  });
}

function drawPiece(pen, { text, font, colour, shape, x, y }) {
  if (colour) {
    const [left, top, ...size] = SYMBOLS[shape] ?? SYMBOLS.round;
    pen.beginPath();
    pen.roundRect(x + left, y + top, ...size);
    Object.assign(pen, { fillStyle: colour, strokeStyle: shape === "ring" ? data.colours.ink : "#0003" });
    pen.fill();
    pen.stroke();
  }
  Object.assign(pen, { font, fillStyle: data.colours.ink, textBaseline: "middle" });
  pen.fillText(text, x + (colour ? SYMBOL_WIDTH : 0), y);
}

function savePicture(view, tick, train) {
  const picture = document.createElement("canvas");
  const pen = picture.getContext("2d");
  const paragraphs = [
    document.title.split(" ").map((text) => ({ text, font: `bold ${CAPTION.font}` })),
    [{ text: `tick ${tick} of ${data.ticks}${train < 0 ? "" : `, following train ${train}`}` }],
    legendAt(tick).map((item) => ({ ...item, text: item.shape ? item.name : `${item.count} ${item.name}` })),
  ];
  const pieces = flow(pen, paragraphs, view.width);
  picture.width = view.canvas.width;
  picture.height = view.canvas.height + (pieces.at(-1).y + CAPTION.line) * devicePixelRatio;
  pen.fillStyle = data.colours.paper;
  pen.fillRect(0, 0, picture.width, picture.height);
  pen.drawImage(view.canvas, 0, 0);
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, view.canvas.height);
  for (const piece of pieces) drawPiece(pen, piece);
  const name = [...(document.title.slice(0, 100).match(/[\p{L}\p{N}_]+/gu) ?? []), "tick", tick].join("-");
  Object.assign(document.createElement("a"), { href: picture.toDataURL(), download: `${name}.png` }).click();
}
