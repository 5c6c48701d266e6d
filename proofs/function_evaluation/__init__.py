"""After Strobl, Angluin and Frank, Concise One-Layer Transformers Can Do Function Evaluation
(Sometimes), arXiv 2503.22076. The weights are reconstructions, and may differ from the paper's."""

# The order of these imports is the order in which the claims are listed.
from exactformer.proofs.function_evaluation import cases, gap, lower_bound, softmax  # noqa: F401

# isort: split
from exactformer.proofs.function_evaluation import for_all  # noqa: F401
from exactformer.proofs.function_evaluation.construction import proof
from exactformer.proofs.function_evaluation.protocol import wrong_input

__all__ = ["proof", "wrong_input"]
