"""Draws the proven gap against time."""

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

_STYLES = {
    "highs": {"label": "fleetplan", "color": "#0b6e4f", "linestyle": "-", "marker": "o"},
    "exported": {"label": "HiGHS, exported model", "color": "#c44900", "linestyle": "--", "marker": "s"},
    "scip": {"label": "fleetplan on SCIP (end point)", "color": "#3d5a99", "linestyle": "", "marker": "^"},
}


def plot(rows, path):
    """One panel for each row, given as its title, its target gap and its results by contender."""
    figure = Figure(figsize=(3.3 * len(rows) + 0.5, 3.6), layout="constrained")
    panels = figure.subplots(1, len(rows), sharex=True, sharey=True, squeeze=False)[0]
    handles = {}
    for panel, (title, target, results) in zip(panels, rows, strict=True):
        for contender, result in results.items():
            if result.trail:
                trail = result.trail[-1:] if contender == "scip" else result.trail
                seconds, gaps = zip(*trail, strict=True)
                percents = [min(max(100 * gap, 0.1), 100) for gap in gaps]
                (handles[contender],) = panel.step(
                    seconds, percents, where="post", markevery=[-1], **_STYLES[contender]
                )
        panel.axhline(100 * target, color="grey", linewidth=0.8)
        panel.set(title=title, xscale="log", yscale="log", xlabel="seconds", ylim=(0.1, 130))
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter(FormatStrFormatter("%g"))
    panels[0].set_ylabel("proven gap, %")
    figure.legend(handles=list(handles.values()), loc="outside lower center", ncols=3, frameon=False)
    with rc_context({"savefig.dpi": 110}):
        figure.savefig(path, metadata={"Software": None})
