"""The script of checkpoint-v1. Do not edit it: the checkpoint holds its digest."""

import exactformer as xf

proof = xf.Proof("stored", n=xf.Integer(default=40))


def doubler():
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.feedforward("double", add={x: xf.relu(x)})
    return net


@proof.claim(doubler)
def doubles(n):
    return xf.forall(
        i=range(n), input=lambda i: [[i]], holds=lambda run, i: xf.eq(run.output["x"][0], 2 * i)
    )


@proof.claim(doubler, expect="refuted")
def apart(n):
    """The last case repeats the second, whose fingerprint only the checkpoint has."""
    return xf.distinct(
        i=range(n), input=lambda i: [[i % 38 or i]], of=lambda run, i: [run.output["x"][0] / 3]
    )
