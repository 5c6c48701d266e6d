"""Claims about words of every length, and the references that say what is right on a word."""
