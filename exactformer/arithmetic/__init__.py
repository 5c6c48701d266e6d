"""Numbers: exact constants, and the arithmetics in which a network can be run."""

from exactformer.arithmetic import real  # noqa: F401  (first, as it closes a cycle of imports)
