"""The models that ship with the package."""

from pathlib import Path

SHIPPED_MODEL = Path(__file__).with_name("voidgauge.onnx")
SHIPPED_LOCATOR = Path(__file__).with_name("locator.onnx")
