"""A network as immutable data, and a builder that writes it with named coordinates."""
