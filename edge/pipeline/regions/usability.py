"""The checks that need the regions: is each one exposed and whole enough to show its voids?"""

import numpy as np
from numpy.typing import NDArray

from accel.profiles import region_levels
from accel.shapes import Shapes
from edge.pipeline.image.margins import dead_stretches
from edge.pipeline.picture import Picture
from edge.pipeline.regions.rims import rim_of, stands_out
from edge.pipeline.result import Reason

# A void is a fraction of the material's contrast, so with less than this it drowns in noise or in rounding.
MIN_CONTRAST_TO_NOISE = 5
MIN_CONTRAST_LEVELS = 12
# With the air clipped, material above this share of white leaves a void no room to be brighter.
WASHED_OUT_LEVEL = 0.85
# Above this share a void may clip too, and then it looks like a cut-out.
CLIPPING_VOID_LEVEL = 0.55
# Voids and burnt-in text may clip, but not this much of a region.
MAX_CLIPPED_SHARE = 0.6
# In a smaller region the rim and the voids' own edges would pass for speckle.
MIN_SPECKLED_PX = 4000


def check_regions(
    picture: Picture,
    regions: Shapes,
    areas: NDArray[np.int64],
    boxes: NDArray[np.int64],
    names: list[str],
    cut_outs: int,
) -> tuple[list[float], list[Reason]]:
    """Return each region's pixel noise (σ), and what hides voids in the regions: at most one reason of each kind."""
    faults = _dead_lines(picture, boxes, names)
    # Detectors that shift their bits up saturate a little below white.
    clipped = picture.high >= 0.995 * picture.white and picture.counts[picture.high] > 0.01 * picture.pixels.size
    pale = picture.material > (CLIPPING_VOID_LEVEL if cut_outs else WASHED_OUT_LEVEL) * picture.white
    airy = (picture.threshold + picture.air) / 2
    noises = []
    for index, name in enumerate(names):
        darkest, noise, unevenness, clipped_share = region_levels(picture.pixels, regions[index], picture.high)
        noises.append(noise)
        if clipped and (pale or clipped_share > MAX_CLIPPED_SHARE):
            faults.setdefault("washed_out", f"{name}: it is washed out, so its voids cannot show")
        elif darkest > airy and not stands_out(rim_of(picture, regions[index], 0), picture):
            faults.setdefault("empty_region", f"{name}: it shows only air")
        elif (
            MIN_CONTRAST_TO_NOISE * unevenness > picture.contrast
            and areas[index] > MIN_SPECKLED_PX
            and not picture.faults
        ):
            faults.setdefault("low_contrast", f"{name}: it is too noisy or speckled for its voids to show")
    # Edges add to both readings of the noise: to the first among small balls, to the second inside them.
    most = 1.5 * sorted(noises)[len(noises) // 2] if noises else 0
    least_contrast = max(MIN_CONTRAST_LEVELS, MIN_CONTRAST_TO_NOISE * min(picture.roughness / 1.13, most))
    if picture.contrast < least_contrast and not picture.faults:
        faults["low_contrast"] = "the material stands out too little from the air for its voids to show"
    return [min(noise, most) for noise in noises], [Reason(*fault) for fault in faults.items()]


def _dead_lines(picture: Picture, boxes: NDArray[np.int64], names: list[str]) -> dict[str, str]:
    for band in picture.bands:
        if (touched := band.touches(boxes)).any():
            lines, at = ("columns", picture.origin[0]) if band.axis else ("rows", picture.origin[1])
            return {"dead_lines": f"{names[touched.argmax()]}: dead {lines} cross it at {band.start + at}"}
    stretches = dead_stretches(picture.pixels, picture.counts, picture.white) if picture.roughness > 1 else []
    for x0, y0, x1, y1 in stretches:
        if (crossed := ((boxes[:, :2] <= (x1, y1)) & (boxes[:, 2:] >= (x0, y0))).all(axis=1)).any():
            return {"dead_lines": f"{names[crossed.argmax()]}: a stretch of dead pixels crosses it"}
    return {}
