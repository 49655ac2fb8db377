"""Regions drawn once on a reference image, which then follow the part from frame to frame."""
