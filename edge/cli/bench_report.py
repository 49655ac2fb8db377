"""A benchmark's figures: as JSON, a table and a plot."""

from io import BytesIO
from itertools import takewhile
from statistics import median
from typing import Any

from edge.cli.messages import printable
from edge.rpc.load import Trial
from edge.station.status import Status

Report = dict[str, Any]
_PERCENTILES = {"p50": 50, "p95": 95, "p99": 99, "worst": 100}


def summary(setting: Report, status: Status, trial: Trial, search: tuple[float, Trial, list[Trial]] | None) -> Report:
    """`search` is the p99 to hold, the flat-out run, and the runs at set rates."""
    report = {
        **setting,
        "device": status.device,
        "model": status.model.name if status.model else None,
        **_figures(trial),
        "verdicts": dict(trial.verdicts),
        "steps_median_ms": {step: round(median(times), 3) for step, times in trial.steps_ms.items()},
        "search": None,
    }
    if search:
        p99_ms, flat_out, trials = search
        report["search"] = {
            "p99_ms": p99_ms,
            "highest_fps": highest_fps([trial, *trials], p99_ms),
            "flat_out_fps": round(flat_out.throughput_fps, 1),
            "runs": sorted(map(_figures, trials), key=lambda run: run["offered_fps"]),
        }
    return report


def highest_fps(trials: list[Trial], p99_ms: float) -> float | None:
    """A rate that held above one that did not was luck, and does not count."""
    rising = sorted(trials, key=lambda trial: trial.offered_fps or 0)
    held = takewhile(lambda trial: trial.holds(p99_ms), rising)
    return max((round(trial.offered_fps or 0, 1) for trial in held), default=None)


def _figures(trial: Trial) -> Report:
    return {
        "offered_fps": round(trial.offered_fps or 0, 1),
        "throughput_fps": round(trial.throughput_fps, 1),
        "frames": len(trial.due_s),
        "unanswered": len(trial.due_s) - trial.answered,
        "latency_ms": {name: round(trial.latency_ms(percentile), 2) for name, percentile in _PERCENTILES.items()},
    }


def _title(report: Report) -> str:
    engine = f"{printable(report['model'] or 'rules only')} on {printable(report['device'])}"
    return f"Cameras: {report['cameras']}; {report['kind']} frames of {report['size_px']}² px; {engine}"


def show(report: Report) -> None:
    search = report["search"]
    print(f"{_title(report)}\n\n{'Frames a second':>20}{'Latency from due to verdict, ms':>45}")
    print(f"{'offered':>10}{'answered':>10}{'frames':>9}" + "".join(f"{name:>9}" for name in _PERCENTILES))
    for run in [report, *(search["runs"] if search else [])]:
        latencies = "".join(f"{ms:>9.1f}" for ms in run["latency_ms"].values())
        late = f"  {run['unanswered']} never answered" if run["unanswered"] else ""
        print(f"{run['offered_fps']:>10.1f}{run['throughput_fps']:>10.1f}{run['frames']:>9}{latencies}{late}")
    print(
        "\nMedian ms per step: "
        + ", ".join(f"{printable(step)} {ms:.2f}" for step, ms in report["steps_median_ms"].items())
    )
    if search:
        highest = f"{search['highest_fps']} frames a second" if search["highest_fps"] else "none of those tried"
        print(f"Highest rate with a p99 within {search['p99_ms']:g} ms: {highest} (flat out: {search['flat_out_fps']})")


def draw(report: Report, trial: Trial, format: str) -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogFormatter

    search = report["search"]
    figure = Figure(figsize=(14 if search else 10, 4), layout="constrained")
    figure.suptitle(_title(report), parse_math=False)
    over_time, steps, *rest = figure.subplots(1, 3 if search else 2, squeeze=False)[0]
    over_time.plot(trial.due_s, trial.latencies_ms, ".", markersize=3, rasterized=True)
    for name, style in (("p50", ":"), ("p99", "--")):
        over_time.axhline(report["latency_ms"][name], color="black", linestyle=style, label=name)
    over_time.set(title=f"{report['offered_fps']} frames a second", xlabel="Due at, s", ylabel="Latency, ms", ylim=0)
    over_time.legend()
    steps.barh(list(report["steps_median_ms"]), list(report["steps_median_ms"].values()))
    steps.set(title="Time per step", xlabel="Median, ms")
    steps.invert_yaxis()
    for by_rate in rest:
        runs = sorted([report, *search["runs"]], key=lambda run: run["offered_fps"])
        for name, marker in (("p50", "o-"), ("p99", "s-")):
            by_rate.plot(
                [run["offered_fps"] for run in runs], [run["latency_ms"][name] for run in runs], marker, label=name
            )
        by_rate.axhline(search["p99_ms"], color="black", linestyle="--", label="p99 to hold")
        by_rate.set(title="Latency by rate", xlabel="Frames a second", ylabel="Latency, ms", yscale="log")
        by_rate.yaxis.set_major_formatter("{x:g}")
        by_rate.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 1)))
        by_rate.legend()
    figure.savefig(picture := BytesIO(), format=format)
    return picture.getvalue()
