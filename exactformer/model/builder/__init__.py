"""From named coordinates and forms to weights."""
