"""A GPT that was imported through torch.export."""

import tempfile
from itertools import product
from pathlib import Path

import exactformer as xf
from tests.benchmarks.measure import timed, within


def labels(vocabulary, length, width, layers, path):
    import torch

    from tests.modules import GPT, seeded

    torch.set_num_threads(1)
    module = seeded(GPT, vocabulary, width, layers, length)
    xf.save(xf.from_torch(module, vocabulary=vocabulary, max_length=length), path)
    inputs = list(product(range(vocabulary), repeat=length))

    @torch.no_grad()
    def answers():
        batches = torch.tensor(inputs).split(512)  # About the fastest size for PyTorch.
        return torch.cat([module(batch)[:, -1].argmax(-1) for batch in batches]).tolist()

    theirs, found = timed(answers)
    expected = dict(zip(inputs, found, strict=True))
    statement = xf.forall(
        s=xf.sequences(range(vocabulary), length),
        input=lambda s: s,
        holds=lambda run, s: xf.eq(run.label, expected[s]),
    )
    # The model is loaded anew for each check, and so nothing is kept from the last.
    claim = xf.Proof("gpt").claim(lambda: xf.load(path), name="labels")(lambda: statement)
    ours, result = timed(lambda: xf.check(claim))
    assert result.verdict == "verified"
    weights = sum(each.numel() for each in module.parameters())
    work = f"{len(inputs):,} labels: an imported GPT of {weights:,} weights, n={length}"
    return within(work, "Batched PyTorch float64", ours, theirs, 5)


def rows(shapes=((4, 8, 22, 2), (16, 4, 32, 1))):
    with tempfile.TemporaryDirectory() as folder:
        yield from (labels(*shape, Path(folder, "gpt.json")) for shape in shapes)
