"""The proof to which the claims of this folder belong."""

import exactformer as xf

proof = xf.Proof(
    "languages",
    "Networks that recognise formal languages, most of them at every length",
    letters=xf.Integer(min=1, max=26, default=3),
    depth=xf.Integer(min=1, max=16, default=2),
    kinds=xf.Integer(min=1, max=4, default=2),
    n=xf.Integer(min=1, default=6),
)
