"""Draw the picture of the README and the landing page."""

from pathlib import Path

import matplotlib.pyplot as plt

import subspace_regions as sr
from subspace_regions import plots

if __name__ == "__main__":
    plots.use_style()
    X, y, truth = sr.make_data(3, 3, [1], sigma=1.5, N=1600)
    figure, axes = plt.subplots(1, 3, figsize=(7.5, 2.9))
    for ax, N in zip(axes, (100, 400, 1600)):
        plots.rank_one_region(sr.fit(X[:N], y[:N], rank=1), truth=truth.U, ax=ax)
        ax.get_legend().remove()
        ax.set_title(f"{N} measurements")
    handles, labels = ax.get_legend_handles_labels()
    figure.legend(handles, ["95% region", *labels[1:]], loc="outside lower center", ncols=3)
    figure.savefig(
        Path(__file__).parents[1] / "_static" / "cover.png", dpi=130, bbox_inches="tight"
    )
