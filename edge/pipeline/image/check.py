"""Step 1: can this frame show voids? Only what would hide one is a fault."""

from collections.abc import Callable

from accel.core import Core, CpuCore
from accel.profiles import roughness
from accel.shapes import Image
from accel.threshold import level_range, trimmed_range
from edge.pipeline.image.margins import trim_margins
from edge.pipeline.image.pixels import as_frame
from edge.pipeline.picture import MIN_STRUCTURE, Picture
from edge.pipeline.recipe import Recipe
from edge.pipeline.result import Reason

MIN_SIDE_PX = 16
# A detector has fewer stuck pixels than this, and the smallest part has more.
STUCK_SHARE = 0.0008


def check(frame: Image, recipe: Recipe, open_core: Callable[[Image], Core] = CpuCore) -> Picture:
    """A picture with faults has no part to locate."""
    bright = recipe.regions.material == "bright"
    pixels, origin, bands = trim_margins(as_frame(_white(int(frame.max())) - frame) if bright else frame)
    core = open_core(pixels)
    counts = core.histogram()
    low, high = level_range(counts)
    white = _white(high if pixels is frame else int(frame.max()))
    bottom, top = trimmed_range(counts, low, high, int(STUCK_SHARE * pixels.size)) if pixels.itemsize == 2 else (0, 0)
    if 0 < 4 * (top - bottom) < high - low:
        # Stuck pixels far outside a deep picture's levels would take Otsu's threshold and the range from it.
        core = open_core(pixels := as_frame(pixels.clip(max(2 * bottom - top, low), min(2 * top - bottom, high))))
        low, high = level_range(counts := core.histogram())
    threshold, material, air = core.threshold_otsu(low, high)
    rough = roughness(pixels)
    faults = _frame_faults(pixels, air - material, rough)
    return Picture(core, origin, bands, counts, low, high, white, threshold, material, air, rough, faults)


def _white(high: int) -> int:
    """A 10-, 12- or 14-bit detector fills only the low bits of its 16."""
    return max(255, (1 << high.bit_length()) - 1)


def _frame_faults(pixels: Image, contrast: float, rough: float) -> tuple[Reason, ...]:
    if min(pixels.shape) < MIN_SIDE_PX:
        return (Reason("too_small", f"the picture is under {MIN_SIDE_PX} px on a side"),)
    if contrast == 0:
        return (Reason("blank_frame", "the frame is blank"),)
    if contrast < MIN_STRUCTURE * rough:
        return (Reason("no_structure", "the frame is flat or speckled: nothing stands out from its noise"),)
    return ()
