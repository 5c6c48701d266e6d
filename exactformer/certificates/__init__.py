"""The proof checker. It imports neither the search nor SymPy, and it alone grants `proved`."""
