"""What the benchmark scripts share."""

from edge import Inspector

MODES = {"rules only": True, "with the model": False}


def row(name, figure, target=""):
    print(f"{name:<62}{figure:<44}{target}".rstrip(), flush=True)


def warm_inspector(mode):
    inspector = Inspector(rules_only=MODES[mode], device="cpu")
    inspector.warm_up()
    return inspector
