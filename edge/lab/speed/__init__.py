"""Whole scenes, and the time that inspecting them takes beside OpenCV."""
