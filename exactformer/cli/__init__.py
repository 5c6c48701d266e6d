"""The command line. `main` declares it and imports little; the other modules do the work."""
