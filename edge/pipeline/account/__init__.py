"""Checks that every piece of material, and every gap in it, is accounted for."""
