from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import surefoot as sf
from surefoot.cli.dic import inputs, options
from surefoot.cli.dic.summaries import print_advice

if TYPE_CHECKING:
    from surefoot.dic import Settings
    from surefoot.io import Frames


def suggest(
    image: Annotated[Path, typer.Argument(help="The first frame; or a test's folder, glob, stack or video.")],
    still: Annotated[Path | None, typer.Argument(help="A second image of the unloaded specimen.")] = None,
    settings: options.SettingsFile = None,
    region: options.Rectangle = None,
    mask: options.Mask = None,
    radius: options.Radius = None,
    step: options.Step = None,
    window: options.Window = None,
    order: options.Order = None,
) -> None:
    """Recommend radius, step and window for a speckle. Those given are kept, and the noise to expect is printed."""
    given = inputs.settings_of(settings, region, mask, radius=radius, step=step, window=window, order=order)
    with closing(inputs.frames_in([image])) as frames, sf.using(device="cpu"):
        completed(given, frames, still)


def completed(given: "Settings", frames: "Frames", still: Path | None) -> "Settings":
    """The settings with suggestions for what they leave out, which are printed."""
    fixed = {name: getattr(given, name) for name in ("region", "radius", "step", "window", "order")}
    advice = sf.dic.suggest(frames[0], sf.io.read_image(still) if still else None, **fixed)
    print_advice(advice, given)
    return replace(given, radius=advice.radius, step=advice.step, window=advice.window)
