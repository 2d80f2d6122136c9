"""The plot of recall against latency."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

_SYSTEMS = {
    "Polyseme, in process": ("Polyseme, in process", "tab:blue", "o", 8),
    "Polyseme, on a stream": ("Polyseme, on a stream", "tab:blue", "*", 14),
    "Polyseme, one call": ("Polyseme, one call", "tab:blue", "^", 9),
    "redis": ("Redis", "tab:red", "s", 6),
    "redis-int8": ("Redis, int8", "tab:orange", "s", 6),
    "symphonyqg": ("bare SymphonyQG, in process", "tab:purple", "o", 6),
    "pgvector": ("pgvector", "tab:green", "D", 6),
    "faiss": ("bare FAISS, in process", "tab:gray", "o", 6),
}


def plot_recall_against_latency(
    points: dict[str, tuple[float, float]], floor: float, path: Path
) -> None:
    """`points` has (seconds, recall) by name."""
    figure = Figure((7, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="median latency (ms)", ylabel="recall@10")
    for name, (label, color, style, size) in _SYSTEMS.items():
        if name in points:
            seconds, recall = points[name]
            axes.plot(seconds * 1000, recall, style, color=color, markersize=size, label=label)
    axes.axvline(floor * 1000, color="black", linestyle=":", label="an empty gRPC call")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
