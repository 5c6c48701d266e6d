"""A proof script that misbehaves when the files beside it say so. No verdict should change."""

import os
import signal
import time
from pathlib import Path

import exactformer as xf

HERE = Path(__file__).parent
TRAP = 420
proof = xf.Proof("faulty", n=xf.Integer(default=600), period=xf.Integer(default=1000))


def visit(x):
    with (HERE / "log").open("a") as log:
        print(os.getpid(), x, file=log)
    if (HERE / "slow").exists():
        time.sleep(0.004)
    if x == TRAP:
        if str(os.getpid()) != (HERE / "parent").read_text():
            for order in HERE.glob("kill-*"):
                order.unlink()
                os.kill(os.getpid(), signal.SIGKILL)
        while (HERE / "gate").exists():
            (HERE / "waiting").touch()
            time.sleep(0.02)
    return x


@proof.claim()
def below(n, period):
    return xf.forall(x=range(n), holds=lambda x: xf.lt(visit(x), period))


@proof.claim()
def apart(n, period):
    return xf.distinct(x=range(n), of=lambda x: [2 ** (visit(x) % period), -x - 1])
