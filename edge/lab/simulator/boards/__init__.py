"""Whole assembled boards, with the class of every pixel."""
