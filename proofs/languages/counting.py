"""Languages that take counting, at every length: by the counts, and by running sums."""

from fractions import Fraction
from functools import partial

import exactformer as xf
from exactformer.proofs.languages import counting_networks as networks
from exactformer.proofs.languages.construction import proof


@proof.claim(networks.majority)
def majority() -> xf.Statement:
    """One softmax head accepts just the words with more ones than zeros.

    Its twins are right on all words of up to 135, 499 and 9,999 tokens.
    """
    return xf.every_length(accepts=xf.count("1") > xf.count("0"))


majority.broken_by(zero=Fraction(-135, 136))
majority.broken_by(attraction=Fraction(1, 1000))
majority.broken_by(slack=Fraction(1, 20001))


@proof.claim(networks.dyck)
def dyck() -> xf.Statement:
    """Two causal uniform heads accept just the balanced brackets, of any depth."""
    return xf.every_length(networks.balanced())


dyck.broken_by(allowance=Fraction(1, 137))


@proof.claim(partial(networks.dyck, flag="step"))
def dyck_by_steps() -> xf.Statement:
    """They do so too if a step function, in place of a ReLU, marks a negative depth.

    Its twins are right on all words of up to 137 and 10,000 tokens.
    """
    return xf.every_length(networks.balanced())


dyck_by_steps.broken_by(allowance=Fraction(1, 137))
dyck_by_steps.broken_by(slack=Fraction(1, 10001))


@proof.claim(partial(networks.blocks, "ab"))
def anbn() -> xf.Statement:
    """Two causal uniform layers accept just the words aⁿbⁿ."""
    return xf.every_length(networks.equal_blocks("ab"))


anbn.broken_by(watched=0)


@proof.claim(partial(networks.blocks, "abc"))
def anbncn() -> xf.Statement:
    """Two causal uniform layers accept just the words aⁿbⁿcⁿ, which are not context-free."""
    return xf.every_length(networks.equal_blocks("abc"))


anbncn.broken_by(watched=1)
