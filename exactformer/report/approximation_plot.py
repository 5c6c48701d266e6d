"""A target beside the network that approximates it."""

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from exactformer.approximation.approximate import Approximation
from exactformer.approximation.targets import Target
from exactformer.errors import brief

MAX_ENTRIES = 4
PIXELS = 240


def target_and_network(figure: Figure, *, found: Approximation) -> None:
    """Over x1 and x2. Any further entries stay at the centre of their middle cell."""
    target, steps = Target(found.target, found.dimension), found.delta.denominator
    middle, further = steps // 2, target.size - 2
    axis = (np.arange(PIXELS) + 0.5) / PIXELS
    held = [np.full((PIXELS, PIXELS), (middle + 0.5) / steps)] * further
    wanted = target.at(np.stack([*np.meshgrid(axis, axis, indexing="ij"), *held]))
    place_values = sum(steps**k for k in range(further))
    cells = found.cells or ()
    table = np.array([float(x.fraction()) for cell in cells for row in cell.output for x in row])
    table = table.reshape(steps, steps, -1, target.size)[:, :, middle * place_values]
    under = (axis * steps).astype(int)
    entries = range(min(target.size, MAX_ENTRIES))
    figure.set_size_inches(8, 0.5 + 2.2 * len(entries))
    for i, panels in zip(entries, figure.subplots(len(entries), 3), strict=True):
        given = table[under][:, under, i]
        shared = Normalize(min(wanted[i].min(), given.min()), max(wanted[i].max(), given.max()))
        reach = np.abs(wanted[i] - given).max() or 1
        pictures = [
            (f"target, entry {i + 1}", wanted[i], "viridis", shared),
            ("network", given, "viridis", shared),
            ("target − network", wanted[i] - given, "RdBu_r", Normalize(-reach, reach)),
        ]
        for axes, (title, values, colours, scale) in zip(panels, pictures, strict=True):
            image = axes.imshow(values.T, colours, scale, origin="lower", extent=(0, 1, 0, 1))
            axes.set(title=title, xlabel="x1", ylabel="x2", xticks=[0, 1], yticks=[0, 1])
            if axes is not panels[0]:
                figure.colorbar(image, ax=axes, shrink=0.8, format=ScalarFormatter(useOffset=False))
    rest = f", other inputs at {(2 * middle + 1) * found.delta / 2}" if further else ""
    figure.suptitle(f"{found.construction} for {brief(found.target)}, δ = {found.delta}{rest}")
