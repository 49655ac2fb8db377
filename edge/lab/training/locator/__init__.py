"""Trains the learned locator, on simulated boards alone."""
