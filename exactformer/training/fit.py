"""The one trainer: Adam on fresh examples, with a short warm-up and then a cosine decay."""

from collections.abc import Iterator, Sequence
from math import cos, pi
from typing import Any

from exactformer.training.ensemble import Ensemble, torch
from exactformer.verdicts.plan import Progress

BATCH = 64
BATCHES_PER_DRAW = 50
WARM_UP = 0.05


def fit(
    ensemble: Ensemble, steps: int, rate: float, progress: Progress, only: Sequence[str] = ()
) -> None:
    """Train all weights, or `only` those named. Adam treats each entry alone, and so each seed."""
    torch.set_num_threads(1)  # More would be slower at these sizes, and change the order of sums.
    torch.set_flush_denormal(True)  # A sharp softmax makes many, and they are slow.
    trained = [ensemble.weights[name].requires_grad_() for name in only or ensemble.weights]
    optimiser = torch.optim.Adam(trained, betas=(0.9, 0.98), fused=True)
    try:
        for step, (inputs, targets) in zip(range(steps), _batches(ensemble), strict=False):
            done = (step + 0.5) / steps
            optimiser.param_groups[0]["lr"] = rate * min(done / WARM_UP, (1 + cos(pi * done)) / 2)
            _loss(ensemble, inputs, targets).backward()
            optimiser.step()
            optimiser.zero_grad()
            progress(step + 1, steps)
    finally:
        torch.set_flush_denormal(False)  # The error bounds of the checks count on subnormals.
    for weight in trained:
        weight.requires_grad_(False)


def _batches(ensemble: Ensemble) -> Iterator[tuple[Any, Any]]:
    while True:
        inputs, targets = ensemble.sample(BATCH * BATCHES_PER_DRAW)
        yield from zip(inputs.split(BATCH, dim=1), targets.split(BATCH, dim=1), strict=True)


def _loss(ensemble: Ensemble, inputs: Any, targets: Any) -> Any:
    """The sum over the seeds of each one's cross-entropy, or its mean squared error."""
    outputs = ensemble(inputs)
    if ensemble.task.labels:
        losses = -outputs.log_softmax(-1).gather(-1, targets[..., None])
    else:
        losses = (outputs - targets).square()
    return losses.flatten(1).mean(1).sum()
