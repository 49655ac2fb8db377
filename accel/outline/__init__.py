"""From a seed on a coarse grid to an outline at full resolution, and the evidence for it."""
