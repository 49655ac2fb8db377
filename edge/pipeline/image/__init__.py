"""Turns pixels into a picture, and decides whether it can show voids."""
