"""Outlines and measures the voids and cracks inside each region."""
