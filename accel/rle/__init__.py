"""Run-length encoded shapes: set operations, overlaps, rings and distances."""
