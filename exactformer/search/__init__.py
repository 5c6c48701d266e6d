"""The search for proofs and counterexamples. Nothing here is trusted: all it finds is checked."""
