"""One tick as a picture: the map, with a caption above it and a legend below."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..recording import Status
from ..scenario import Scenario
from . import colours
from .colours import STATUS_COLOURS
from .layout import Layout

MIN_WIDTH, MAX_WIDTH = 100, 4000
_OVERSAMPLING = 2  # Pillow draws without anti-aliasing, so we draw larger and shrink
_MOST_MASK_PIXELS = 4800  # across
_THROUGH_CELL, _MIDDLE = np.linspace(0, 1, 7), np.array([0.45, 0.5])
_ARC = np.radians(np.linspace(50, 310, 16))
_MARKER = np.append(np.exp(1j * _ARC), 1.55)  # a drop that points along the real axis


class MapPicture:
    """Draws ticks of one scenario, `width` pixels wide. The track is drawn only once."""

    def __init__(self, scenario: Scenario, width: int | None = None) -> None:
        self._layout = layout = Layout(scenario)
        width = int(np.clip(20 * layout.size[0], 600, 1000)) if width is None else width
        if not MIN_WIDTH <= width <= MAX_WIDTH:
            raise ValueError(f"a picture must be {MIN_WIDTH} to {MAX_WIDTH} pixels wide, not {width}")
        self._width = span = width * _OVERSAMPLING
        self._em = em = min(span / 33, max(span / 60, 14 * _OVERSAMPLING))
        self._font = ImageFont.load_default(em)
        inner = span - 3 * em
        self._cell = cell = min(inner / layout.size[0], 1.25 * inner / layout.size[1], inner / 12)
        self._origin = np.array([(span - cell * layout.size[0]) / 2, 3.2 * em]) - cell * layout.corner
        self._radius = max(min(0.47 * cell, 1.1 * em), 0.27 * em)
        self._number_font = ImageFont.load_default(self._radius * (1.35 if len(scenario.trains) <= 10 else 1.1))
        self._numbered = self._radius >= (5 if len(scenario.trains) <= 10 else 7) * _OVERSAMPLING

        self._names = colours.status_names(scenario)
        entries = self._legend_entries(scenario)
        top = 4.6 * em + cell * layout.size[1]
        # Video encoders want an even height.
        height = int(top + entries[-1][1] + 1.4 * em) // (2 * _OVERSAMPLING) * 2 * _OVERSAMPLING
        self._ground = Image.new("RGB", (span, height), colours.PAPER)
        pen = ImageDraw.Draw(self._ground)
        for cells, outline in ((layout.platforms, None), (layout.targets, colours.FAINT_INK)):
            for row, column in cells:
                x, y = self._pixels(np.array([column, row]) + 0.5)
                self._draw_platform(pen, x, y, 0.42 * cell, outline)
        self._ground.paste(colours.TRACK, mask=(track := self._track_mask()))
        for x, y in self._pixels(np.unique(layout.centres[layout.nodes["switch"] >= 0], axis=0)):
            _draw_dot(pen, x, y, 0.13 * cell, colours.SWITCH)
        for x, y, name in entries:
            self._draw_legend_entry(pen, x, top + y, name)
        # A frame shows this image wherever track is reserved.
        self._all_reserved = Image.new("RGB", self._ground.size, colours.RESERVED)
        self._all_reserved.paste(STATUS_COLOURS[Status.MOVING], mask=track)

    def draw(self, sightings: np.ndarray, tick: int, waits: Mapping[int, tuple[int, ...]]) -> Image.Image:
        """The picture of one `SIGHTING` for each train, with an arrow for each wait in a deadlock."""
        image, layout = self._ground.copy(), self._layout
        pen = ImageDraw.Draw(image)
        on_map = sightings[sightings["node"] >= 0]
        claims = on_map[["node", "exit", "reserved_to"]].tolist()
        reserved = np.array(sorted({node for claim in claims for node in layout.reserved_nodes(*claim)}), int)
        bands = Image.new("1", image.size)
        self._draw_rails(bands, reserved, np.zeros_like(reserved), max(0.42 * self._cell, 3 * _OVERSAMPLING))
        image.paste(self._all_reserved, mask=bands)

        behind, middle = (self._pixels(layout.points(on_map["node"], on_map["exit"], _MIDDLE)) @ [1, 1j]).T
        places = dict(zip(on_map["train"].tolist(), middle.tolist(), strict=True))
        for handle, others in waits.items():
            for other in others:
                self._draw_wait(pen, places[handle], places[other])
        headings = (middle - behind) / np.abs(middle - behind)
        statuses = list(map(Status, on_map["status"].tolist()))
        for place, heading, status in zip(middle, headings, statuses, strict=True):
            _draw_marker(pen, place, heading * self._radius, STATUS_COLOURS[status])
        for (handle, place), status in zip(places.items(), statuses, strict=True) if self._numbered else ():
            pen.text((place.real, place.imag), str(handle), colours.number_colour(status), self._number_font, "mm")
        self._draw_caption(pen, sightings, tick)
        return image.reduce(_OVERSAMPLING)

    def _pixels(self, points: np.ndarray) -> np.ndarray:
        return points * self._cell + self._origin

    def _track_mask(self) -> Image.Image:
        """Thin curves show every rough pixel, so they are drawn larger still."""
        zoom = int(np.clip(_MOST_MASK_PIXELS // self._width, 1, 4))
        mask = Image.new("L", (self._ground.width * zoom, self._ground.height * zoom))
        self._draw_rails(mask, *self._layout.rails(), max(0.1 * self._cell, _OVERSAMPLING), zoom)
        return mask.reduce(zoom)

    def _draw_rails(self, mask: Image.Image, nodes: np.ndarray, exits: np.ndarray, width: float, zoom: int = 1) -> None:
        points = (zoom * self._pixels(self._layout.points(nodes, exits, _THROUGH_CELL))).round()
        straight = self._layout.out_sides[nodes, exits] == self._layout.nodes["heading"][nodes]
        pen, thickness = ImageDraw.Draw(mask), round(zoom * width) | 1
        for line in points[straight][:, [0, -1]].reshape(-1, 4).tolist():
            pen.line(line, 255, thickness)
        for line in points[~straight].reshape(-1, 2 * len(_THROUGH_CELL)).tolist():
            pen.line(line, 255, thickness, "curve")

    def _draw_platform(self, pen: Any, x: float, y: float, half: float, outline: str | None) -> None:
        half = max(half, 2 * _OVERSAMPLING)
        pen.rounded_rectangle((x - half, y - half, x + half, y + half), half / 3, colours.PLATFORM, outline, 2)

    def _draw_wait(self, pen: Any, start: complex, end: complex) -> None:
        """An arrow that bows to one side, so that two trains waiting for each other give two arrows."""
        if abs(end - start) < 5 * self._radius:
            return
        shares = np.linspace(0, 1, 40)
        arc = start + (end - start) * (shares + 0.6j * shares * (1 - shares))
        arc = arc[np.abs(arc - end) > 1.3 * self._radius]
        back = (arc[-2] - arc[-1]) / abs(arc[-2] - arc[-1]) * max(0.8 * self._radius, 0.4 * self._em)
        colour = STATUS_COLOURS[Status.DEADLOCKED]
        pen.line(_flat(arc), colour, _OVERSAMPLING)
        pen.polygon(_flat(arc[-1] + back * np.array([-0.2, 1 + 0.45j, 1 - 0.45j])), colour)

    def _draw_caption(self, pen: Any, sightings: np.ndarray, tick: int) -> None:
        counts, em = np.bincount(sightings["status"], minlength=len(Status)), self._em
        figures = [f"{counts[Status.DEADLOCKED]} deadlocked"] if counts[Status.DEADLOCKED] else []
        figures.append(f"{counts[Status.ARRIVED]}/{len(sightings)} delivered")
        pen.text((1.5 * em, 1.4 * em), f"tick {tick}", colours.INK, self._font, "lm")
        pen.text((self._width - 1.5 * em, 1.4 * em), ",  ".join(figures), colours.INK, self._font, "rm")

    def _legend_entries(self, scenario: Scenario) -> list[tuple[float, float, str]]:
        """Each name with its place, in centred rows. What the scenario cannot show is left out."""
        statuses = [Status.MOVING, Status.HELD, Status.DEADLOCKED]
        statuses += [Status.AT_STOP] * bool(self._layout.platforms)
        statuses += [Status.BROKEN_DOWN] * bool(scenario.breakdowns or scenario.delays)
        rows: list[list[tuple[str, float]]] = [[]]
        for name in [*(self._names[status] for status in statuses), "reserved", "switch", "target"]:
            length = self._font.getlength(name) + 2.1 * self._em
            if sum(taken for _, taken in rows[-1]) + length > self._width:
                rows.append([])
            rows[-1].append((name, length))
        entries = []
        for number, row in enumerate(rows):
            x = (self._width - sum(length for _, length in row)) / 2 + 0.8 * self._em
            for name, length in row:
                entries.append((x, 1.5 * self._em * number, name))
                x += length
        return entries

    def _draw_legend_entry(self, pen: Any, x: float, y: float, name: str) -> None:
        em = self._em
        if name == "reserved":
            pen.line((x - em / 2, y, x + em / 2, y), colours.RESERVED, round(em / 2))
            pen.line((x - em / 2, y, x + em / 2, y), STATUS_COLOURS[Status.MOVING], max(round(em / 8), 1))
        elif name == "switch":
            _draw_dot(pen, x + em / 5, y, em / 5, colours.SWITCH)
        elif name == "target":
            self._draw_platform(pen, x, y, 0.4 * em, colours.FAINT_INK)
        else:
            (status,) = (status for status in Status if self._names[status] == name)
            _draw_marker(pen, complex(x - em / 10, y), 0.42 * em, STATUS_COLOURS[status])
        pen.text((x + 0.8 * em, y), name, colours.FAINT_INK, self._font, "lm")


def _flat(points: np.ndarray) -> list[float]:
    return np.stack([points.real, points.imag], axis=1).ravel().tolist()


def _draw_dot(pen: Any, x: float, y: float, radius: float, colour: str) -> None:
    pen.ellipse((x - radius, y - radius, x + radius, y + radius), colour)


def _draw_marker(pen: Any, place: complex, nose: complex, colour: str) -> None:
    pen.polygon(_flat(place + 1.14 * nose * _MARKER), colours.PAPER)
    pen.polygon(_flat(place + nose * _MARKER), colour)
