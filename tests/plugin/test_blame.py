"""A slip in a script is one line that points into the script."""

import runpy

import pytest

import exactformer as xf
from exactformer.cli.blame import explain

SCRIPT = """import exactformer as xf

def model():
    net = xf.Network()
    (value,) = net.coords(value=1)
    net.embed({"a": {value: 1}})
    return net

@xf.Proof("demo").claim(model)
def claim():
    return xf.forall(
        input=lambda: ["a"],
        holds=lambda run: xf.eq(run.output["value"][0], 1),
    )
"""


@pytest.mark.parametrize(
    ("right", "wrong", "line", "ending"),
    [
        ("return net", "net", 3, "not None"),
        ("return xf", "xf", 9, "not None"),
        ('["a"]', '["b"]', 12, "such as 'a'"),
        ("lambda run:", "lambda:", 13, "takes (run)"),
        ("{value:", "{valeu:", 6, "(did you mean 'value'?)"),
        ("run.output", "run.outptu", 13, "(did you mean 'output'?)"),
        ("return net", "assert 1 > 2", 7, "AssertionError: assert 1 > 2"),
        ("return net", "eval('1 +')", 7, "(<string>, line 1)"),
    ],
)
def test_a_slip_is_placed(tmp_path, right, wrong, line, ending):
    script = tmp_path / "demo.py"
    script.write_text(SCRIPT.replace(right, wrong), encoding="utf-8")
    with pytest.raises(
        (xf.InputError, NameError, AttributeError, AssertionError, SyntaxError)
    ) as x:
        xf.check(runpy.run_path(str(script))["claim"])
    message = explain(x.value.with_traceback(x.tb.tb_next))  # This file would count as a user's.
    assert message.startswith(f"{script}, line {line}: ")
    assert message.endswith(ending)
