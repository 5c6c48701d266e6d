"""Lists of tokens, as people save them."""

import numpy as np
import pytest

import exactformer as xf
from exactformer.formats.inputs.rows import load_input


def tokens_of(path, vocabulary):
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.embed({token: {x: 1} for token in vocabulary})
    net.embed_kind("pair", {0: {x: 0}, 1: {x: 1}}, {"u": {x: 2}})
    return load_input(path, net.build())


@pytest.mark.parametrize(
    ("content", "tokens"),
    [
        ("a b a\n", ["a", "b", "a"]),
        ('\ufeff"a"; b;\r\n', ["a", "b"]),
        ("a\n\nb\n", ["a", "b"]),
        ("Token\na\nb", ["a", "b"]),
        ("token\na", ["token", "a"]),
        (",0\n0,a\n1,b", ["a", "b"]),
        ("[BOS] # a", ["[BOS]", "#", "a"]),
        ("1,−2", [1, -2]),
        ("e\u0301", ["é"]),
        ("1 2", ["1", "2"]),
        ("TRUE false", [True, False]),
        ("pair,1,u\nask,0\na", [("pair", 1, "u"), ("ask", 0), "a"]),
        ("pair 1 u", [("pair", 1, "u")]),
        ('["1", 1, ["pair", 1, "u"]]', ["1", 1, ("pair", 1, "u")]),
        (np.array([1, -2]), [1, -2]),
        (np.array(["a", "bc"]), ["a", "bc"]),
    ],
    ids=repr,
)
def test_tokens_keep_the_vocabularys_types(saved, content, tokens):
    vocabulary = [token for token in tokens if token != ("pair", 1, "u")] or ["a"]
    assert repr(tokens_of(saved(content), vocabulary)) == repr(tokens)


@pytest.mark.parametrize(
    ("content", "vocabulary", "message"),
    [
        ("1", ["1", 1], "line 1: '1' could be the token \"1\" or 1"),
        ('["1"]', [1], r'input\[0\]: the token "1" .* has 1'),
        ("[1]", ["1"], 'the token 1 .* has "1"'),
        ("[true]", [1], "true is not 1"),
        ("[1]", [True], "true is not 1"),
        ('[["pair", true, "u"]]', [1], "true is not 1"),
        ('[["pair", 1]]', [1], "not in the vocabulary"),
        ("[[]]", [1], "not in the vocabulary"),
        ("[1.5]", [1], "not in the vocabulary"),
        (np.array([np.nan]), [1], "nan"),
        ("A\na\nb", ["a", "b"], "line 1: the token 'A' is not in"),
        ("a b\nb a", ["a", "b"], "line 1: .* one of several inputs"),
        ("a,,b", ["a", "b"], "line 1: the token ''"),
        ("a , b", ["a", "b", ","], 'line 1: "," could be a token'),
        ("a b", ["a", "b", "a b"], '"a b" could be a token'),
        ("a b", ["a", "b", ("a", "b")], "one token or several"),
    ],
    ids=repr,
)
def test_a_doubtful_token_is_refused(saved, content, vocabulary, message):
    with pytest.raises(xf.InputError, match=message):
        tokens_of(saved(content), vocabulary)
