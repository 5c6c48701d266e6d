"""Where and why a rounded run departs from the exact one. No verdict rests on it."""
