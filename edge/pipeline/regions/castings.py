"""Finds a casting, which may fill the frame and vary in thickness."""

import numpy as np

from accel.labelling import label_mask
from edge.pipeline.picture import Picture
from edge.pipeline.recipe import Regions
from edge.pipeline.stages import Proposal


def find_casting(picture: Picture, _: Regions) -> Proposal:
    """A thin wall can be as bright as the air, so the whole picture is measured."""
    return Proposal(label_mask(np.ones(picture.pixels.shape, np.uint8)))
