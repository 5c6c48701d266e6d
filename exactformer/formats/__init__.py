"""Models and inputs as files."""
