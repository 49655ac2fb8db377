"""Holds a real inspector's frames until a test lets them through, so that no test depends on timing."""

import time
from threading import Event

PATIENCE_S = 60


class Gate:
    def __init__(self, inspector):
        self.inspector = inspector
        self.open = Event()
        self.entered = []

    def __getattr__(self, name):
        return getattr(self.inspector, name)

    def with_recipe(self, recipe):
        gate = Gate(self.inspector.with_recipe(recipe))
        gate.open, gate.entered = self.open, self.entered
        return gate

    def examine(self, pixels, **labels):
        self.entered.append(labels["id"])
        assert self.open.wait(PATIENCE_S)
        return self.inspector.examine(pixels, **labels)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def settled(count):
    """The count once it has stopped growing. On a slow machine it can only come out too low."""
    deadline = time.monotonic() + PATIENCE_S
    previous = None
    while previous != (previous := count()) and time.monotonic() < deadline:
        time.sleep(0.3)
    return previous
