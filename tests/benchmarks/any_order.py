"""Bounds on every kernel, against the exact check, on GPTs that are trained to reverse tokens."""

import exactformer as xf
from tests.benchmarks.measure import timed, within

TOKENS = 4
"""The next one separates the prompt from the answer."""


def trained(depth, width, length, steps):
    import torch

    from tests.modules import GPT

    torch.manual_seed(0)
    module = GPT(TOKENS + 1, width, depth, 2 * length)
    for table in (module.tokens.weight, module.positions.weight):
        torch.nn.init.normal_(table, std=0.3)
    optimiser = torch.optim.AdamW(module.parameters(), 3e-3)
    for _ in range(steps):
        prompts = torch.randint(TOKENS, (64, length))
        text = torch.cat([prompts, torch.full((64, 1), TOKENS), prompts.flip(1)], 1)
        logits = module(text[:, :-1])[:, length:]
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits.mT, text[:, length + 1 :]).backward()
        optimiser.step()
    return xf.from_torch(module.eval(), vocabulary=TOKENS + 1, max_length=2 * length)


def reversing(depth, width, length, steps):
    model = trained(depth, width, length, steps)
    statement = xf.generates(
        s=xf.sequences(range(TOKENS), length),
        prompt=lambda s: [*s, TOKENS],
        writes=lambda s: s[::-1],
    )
    claim = xf.Proof("gpt").claim(lambda: model, name="reverses")(lambda: statement)
    (ours, bounded), (theirs, exact) = (
        timed(lambda name=name: xf.check(claim, arithmetic=name, cross_check=0), 2)
        for name in ("float32,any-order", "exact")
    )
    assert bounded.verdict == exact.verdict == "verified"
    work = f"`float32,any-order`, {TOKENS**length:,} prompts: depth {depth}, width {width}"
    return within(work, "The exact check", ours, theirs, 3)


def rows(shapes=((1, 32, 5, 700), (2, 32, 5, 700))):
    for shape in shapes:
        yield reversing(*shape)
