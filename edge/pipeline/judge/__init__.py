"""From a measurement and a recipe to a verdict. Needs no pixels and no kernel."""
