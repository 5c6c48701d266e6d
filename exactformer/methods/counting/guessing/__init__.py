"""Finding an invariant and its proofs, or a wrong word. Nothing here is trusted."""
