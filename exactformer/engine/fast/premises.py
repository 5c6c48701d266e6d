"""What the passes that change only the arithmetic have been shown to get right."""

from exactformer.model.features import FRAME, GRAPH, PLAIN_ATTENTION, ROW_LAYERS, Understood

_ANTICAUSAL = "anticausal|strictly-anticausal"
FAST = Understood(
    FRAME,
    GRAPH,
    ROW_LAYERS,
    PLAIN_ATTENTION,
    FeedForward="gate activation=silu|sigmoid|identity",
    Attention=f"rotary prefix softcap scale=formula pattern={_ANTICAUSAL} "
    "scoring=sigmoid|relu|kernel|normalised-kernel features=|identity|1+relu|elu+1",
    Head="score_bias=|formula multiplier=|formula key_projection value_projection "
    f"pattern=|full|causal|strictly-causal|{_ANTICAUSAL} "
    "scoring=softmax|sigmoid|relu|average-hardmax|leftmost-hardmax|rightmost-hardmax",
)
"""Not a family, since which of its members act depends on the input."""
