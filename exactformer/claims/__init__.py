"""Claims, their domains, and the core that gives each a verdict."""
