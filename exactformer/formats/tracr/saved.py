"""Models compiled by Tracr (Lindner et al., 2023), from its parameters and a description.

The parameters do not say which columns are the output, nor which token is BOS or PAD.
"""

import io
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from exactformer.errors import InputError, brief, located, unknown
from exactformer.formats.files import MAX_FILE_BYTES, read_bytes, read_json, stored_token
from exactformer.formats.nodes import Node
from exactformer.formats.npy import read_array
from exactformer.formats.tensors import Linear, Tensors, affine, score_scale, split_heads, vector
from exactformer.model.layers import Affine, Attention, FeedForward, Layer
from exactformer.model.model import Embedding, Model, Readout, Token
from exactformer.reals.real import ONE, ZERO

SIZES = ("num_layers", "num_heads", "key_size", "mlp_hidden_size")
_FIXED = {"activation": "relu", "layer_norm": False, "score_scale": "1/sqrt(key_size)"}
"""What Tracr's compiler always chooses."""


@dataclass(frozen=True, kw_only=True)
class _Description:
    num_layers: int
    num_heads: int
    key_size: int
    mlp_hidden_size: int
    causal: bool
    tokens: tuple[Token, ...]
    bos: Token
    pad: Token
    coordinates: dict[str, int]
    readout: Readout


def load_tracr(weights: str, description: str) -> Model:
    with located(description):
        described = _description(Node(read_json(description)))
    with located(weights):
        return _model(Tensors(_read_npz(weights)), described)


def tracr_model(arrays: Mapping[str, Any], description: Any) -> Model:
    """The same from the contents of those two files."""
    return _model(Tensors(arrays), _description(Node(description)))


def _description(node: Node) -> _Description:
    required = ("compile_args", "config", "input_tokens_by_id", "output", "residual_labels")
    fields = node.fields(*required, name=None, source=None)
    config = fields["config"].fields(
        *SIZES, "causal", "activation", "layer_norm", score_scale=None, d_model=None
    )
    for name, only in _FIXED.items():
        if name in config and config[name].data != only:
            raise config[name].error(f"{brief(config[name].data)} cannot be carried over")
    arguments = fields["compile_args"].fields(
        "bos", "pad", vocab=None, max_seq_len=None, causal=None, mlp_exactness=None
    )
    tokens = _tokens(fields["input_tokens_by_id"])
    bos, pad = (arguments[name].convert(stored_token) for name in ("bos", "pad"))
    if bos == pad or not {bos, pad} < set(tokens):
        raise fields["input_tokens_by_id"].error("it must hold BOS, PAD and some other token")
    names = [name.of_type(str) for name in fields["residual_labels"].items()]
    if len(set(names)) < len(names):
        raise fields["residual_labels"].error("a name is listed twice")
    return _Description(
        **{name: config[name].size() for name in SIZES},
        causal=config["causal"].of_type(bool),
        tokens=tokens,
        bos=bos,
        pad=pad,
        coordinates=dict.fromkeys(names, 1),
        readout=_readout(fields["output"], len(names)),
    )


def _tokens(node: Node) -> tuple[Token, ...]:
    tokens = tuple(item.convert(stored_token) for item in node.items())
    if len(set(tokens)) < len(tokens):
        raise node.error("a value is listed twice")
    return tokens


def _readout(node: Node, width: int) -> Readout:
    """Tracr's argmax takes the first of tied labels. Here a tie is reported."""
    fields = node.fields("kind", "residual_indices", "values_by_id")
    kind, kinds = fields["kind"].data, ("categorical", "numerical")
    if kind not in kinds:
        raise node.error(str(unknown("kind", kind, kinds)))
    labels = _tokens(fields["values_by_id"]) if kind == "categorical" else None
    entries = []
    for index, column in enumerate(fields["residual_indices"].items(len(labels or [None]))):
        if column.of_type(int) not in range(width):
            raise column.error(f"the residual has the columns 0 to {width - 1}")
        entries.append((column.data, index, ONE))
    return node.convert(Readout, Affine.sparse(width, entries, (ZERO,) * len(entries)), labels)


def _model(tensors: Tensors, described: _Description) -> Model:
    width = len(described.coordinates)
    vectors = tensors.take("token_embed/embeddings", len(described.tokens), width)
    table = dict(zip(described.tokens, map(vector, vectors), strict=True))
    del table[described.pad]
    positions = tuple(map(vector, tensors.take("pos_embed/embeddings", None, width)))
    layers = tuple(_layers(tensors, described, width))
    tensors.require_all_taken()
    return Model(
        width,
        layers,
        embedding=Embedding(table, {}),
        positions=positions,
        readout=described.readout,
        coordinates=described.coordinates,
        bos=described.bos,
    )


def _layers(tensors: Tensors, described: _Description, width: int) -> Iterator[Layer]:
    def linear(module: str, inputs: int, outputs: int) -> Linear:
        path = f"transformer/{module}"
        return tensors.take(f"{path}/w", inputs, outputs), tensors.take(f"{path}/b", outputs)

    inner, hidden = described.num_heads * described.key_size, described.mlp_hidden_size
    pattern = "causal" if described.causal else "full"
    for index in range(described.num_layers):
        attn, mlp = f"layer_{index}/attn", f"layer_{index}/mlp"
        q, k, v = (linear(f"{attn}/{name}", width, inner) for name in ("query", "key", "value"))
        heads = split_heads(described.num_heads, q, k, v, linear(f"{attn}/linear", inner, width))
        yield Attention(attn, heads, "softmax", score_scale(heads[0]), pattern)
        up = affine(*linear(f"{mlp}/linear_1", width, hidden))
        yield FeedForward(mlp, up, affine(*linear(f"{mlp}/linear_2", hidden, width)))


def _read_npz(path: str) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(io.BytesIO(read_bytes(path))) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > MAX_FILE_BYTES:
                raise InputError(f"it unpacks to more than {MAX_FILE_BYTES:,} bytes")
            arrays = {x.filename.removesuffix(".npy"): _read_array(archive, x) for x in members}
    except InputError:
        raise
    except (zipfile.BadZipFile, OSError, ValueError, EOFError, RuntimeError) as error:
        raise InputError(f"it is not an .npz archive that can be read: {error}") from None
    if len(arrays) < len(members):
        raise InputError("it holds two arrays of one name")
    return arrays


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    with located(member.filename):
        return read_array(archive.read(member))
