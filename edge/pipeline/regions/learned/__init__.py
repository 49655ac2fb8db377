"""The learned locator: a network classes each pixel of a small copy, and outlines are fitted at full size."""
