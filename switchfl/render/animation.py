"""An episode as a GIF."""

import io
import math
import os

import numpy as np
from PIL import Image, ImageColor

from ..recording import Recording
from ..support.files import write_atomically
from . import colours
from .map_picture import MapPicture

MIN_FPS, MAX_FPS = 0.1, 50  # a GIF counts in hundredths of a second, and browsers slow down anything faster
MAX_FRAMES = 300
_MAX_PIXELS = 200_000_000  # Pillow holds every frame until it writes the file
_LAST_FRAME_MS = 1500


def save_gif(recording: Recording, path: str | os.PathLike[str], width: int | None = None, fps: float = 10) -> None:
    """One frame a tick, or every few ticks of a long episode. The ticks after the last change are left out."""
    if not MIN_FPS <= fps <= MAX_FPS:
        raise ValueError(f"a GIF must have {MIN_FPS} to {MAX_FPS} frames a second, not {fps}")
    picture, palette = MapPicture(recording.scenario, width), _palette()

    def frame(tick: int) -> Image.Image:
        image = picture.draw(recording.at(tick), tick, recording.waits_at(tick))
        return image.quantize(palette=palette, dither=Image.Dither.NONE)

    first, last_change = frame(0), int(recording.sightings["tick"].max())
    most_frames = min(MAX_FRAMES, _MAX_PIXELS // math.prod(first.size))
    stride = max(math.ceil(last_change / (most_frames - 1)), 1)
    ticks = [*range(stride, last_change, stride), recording.ticks]
    durations = [round(100 / fps) * 10] * len(ticks) + [_LAST_FRAME_MS]
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=map(frame, ticks), duration=durations, loop=0)
    write_atomically(path, file.getvalue())


def _palette() -> Image.Image:
    """Our colours and their blends with the paper. With one palette for all frames, nothing flickers."""
    names = [colours.INK, colours.FAINT_INK, colours.TRACK, colours.SWITCH, colours.RESERVED, colours.PLATFORM]
    names += [colours.STATUS_COLOURS[status] for status in colours.ON_MAP]
    paper = np.array(ImageColor.getrgb(colours.PAPER))
    blends = [paper + share * (ImageColor.getrgb(name) - paper) for name in names for share in (1, 0.8, 0.6, 0.4, 0.25)]
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.array([paper, *blends]).round().astype(np.uint8).tobytes())
    return palette
