"""Models that Tracr compiled."""
