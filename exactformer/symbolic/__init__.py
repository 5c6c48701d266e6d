"""From SymPy formulas, and from networks run on symbols, to the checker's formulas."""
