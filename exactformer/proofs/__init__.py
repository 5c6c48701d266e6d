"""The bundled proofs. Each is a package with a `proof`, and uses only the public API."""

from exactformer.sources import PROOFS

__path__ = [str(PROOFS)]
