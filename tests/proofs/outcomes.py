"""What a bundled claim must show at its default parameters, and runs in one batch."""

import exactformer as xf
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.engine.forward import forward
from exactformer.engine.inputs import as_input, embed


def runs(net, inputs, arithmetic="exact"):
    model = net.build()
    batch = embed(model, [as_input(model, each) for each in inputs])
    trace = forward(model, batch, arithmetic_named(arithmetic))
    return [xf.Run(trace, index) for index in range(len(inputs))]


def assert_as_expected(claim, refuted):
    """It is refuted if its name is listed. Otherwise it holds, and refutes each of its twins."""
    result = xf.check(claim)
    assert not result.surprising
    assert result.holds == (claim.name not in refuted)
    if result.holds:
        assert {twin.outcome.verdict for twin in result.twins} == {"refuted"}
