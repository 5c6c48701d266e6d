"""Networks as finite automata, after Yang, Chiang and Angluin (arXiv 2310.13897)."""
