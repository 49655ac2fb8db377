"""The locators: where the parts, pads or balls are."""
