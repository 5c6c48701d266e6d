"""A user's proof script as the target of a command."""

import pytest

LOOKUP = """
    import exactformer as xf

    proof = xf.Proof("lookup", n=xf.Integer(min=2, default=3))

    @proof.model
    def lookup(n, scoring="leftmost-hardmax"):
        net, cs = xf.Network(), [xf.circle(k, n) for k in range(n)]
        key, val = net.coords(key=2, val=2)
        keys = {k: {key: cs[k]} for k in range(n)}
        net.embed_kind("pair", keys, {v: {val: cs[v]} for v in range(n)})
        net.embed_kind("ask", keys)
        net.attend("find", query=key, key=key, add={val: val}, scoring=scoring)
        net.readout({y: val.dot(cs[y]) for y in range(n)})
        return net

    @proof.claim(lookup)
    def answers(n):
        print("a remark of the script's")
        return xf.lookup(
            keys=range(n),
            values=range(n),
            entry=lambda k, v: [("pair", k, v)],
            ask=lambda t: ("ask", t),
        )

    answers.broken_by(scoring="rightmost-hardmax")
"""
CLAIMS = """
    import exactformer as xf

    proof = xf.Proof("demo")
    proof.claim(name="true")(lambda: xf.forall(holds=lambda: xf.eq(1, 1)))
    proof.claim(name="false")(lambda: xf.forall(holds=lambda: xf.eq(0, 1)))
    proof.claim(name="open")(lambda: xf.forall(x=range(10**9), holds=lambda x: xf.le(0, x)))
    proof.claim(name="vacuous")(lambda: xf.forall(holds=lambda: []))
    proof.claim(name="lucky", expect="refuted")(lambda: xf.forall(holds=lambda: xf.eq(1, 1)))
    proof.claim(name="huge")(
        lambda: xf.forall(holds=lambda: xf.eq(1, 1), values={"x": xf.Real(-1) / 10**5000})
    )
"""


def test_a_script_is_checked_and_what_it_prints_stays_out_of_the_results(cli, write):
    write("lookup.py", LOOKUP)
    checked = cli("check lookup.py --set n=2..3 --json")
    verdicts = [(claim["id"], claim["verdict"]) for claim in checked.json["claims"]]
    assert (checked.status, verdicts) == (0, [("lookup/answers", "verified")] * 2)
    assert "a remark" in checked.err


def test_a_script_is_listed_and_exported(cli, write):
    write("lookup.py", LOOKUP)
    write("input.json", [["pair", 0, 3], ["pair", 3, 2], ["ask", 3]])
    assert "answers" in cli("list lookup.py").out
    assert cli("export lookup.py --set n=4 -o model.json").status == 0
    assert cli("run model.json input.json --json").json["decoded"][-1] == 2


def test_a_twin_that_passes_fails_the_check(cli, write):
    write("lookup.py", LOOKUP.replace("rightmost", "average"))
    checked = cli("check lookup.py")
    assert checked.status == 1
    assert "average-hardmax" in checked.out


@pytest.mark.parametrize(
    ("names", "status"),
    [
        ("true", 0),
        ("true false", 1),
        ("lucky", 1),
        ("open true", 3),
        ("open false", 1),
        ("false open vacuous", 2),
    ],
)
def test_the_gravest_outcome_sets_the_exit_status(cli, write, names, status):
    write("demo.py", CLAIMS)
    assert cli("check " + " ".join(f"demo.py/{name}" for name in names.split())).status == status


def test_a_number_of_5000_digits_is_whole_in_json_and_short_in_the_terminal(cli, write):
    write("demo.py", CLAIMS)
    (claim,) = cli("check demo.py/huge --json").json["claims"]
    assert claim["values"] == {"x": "-1/1" + "0" * 5000}
    report = cli("check demo.py/huge").out
    assert "-5000" in report
    assert "0" * 100 not in report


@pytest.mark.parametrize(
    ("right", "wrong", "line", "hint"),
    [
        ("def answers(n):", "def answers(n)", 17, "SyntaxError"),
        ("min=2, default=3", "min=2, default=1", 3, "≥ 2"),
        ("query=key,", "query=key[0],", 12, "size"),
        ("query=key,", "query=0.5 * key,", 12, "float"),
        ("val.dot(cs[y])", "val.dot(points[y])", 13, "NameError"),
        ('("ask", t),', '("ask", t + 1),', 23, "ask"),
        ("broken_by(scoring=", "broken_by(scorin=", 26, "'scoring'"),
        ('print("a remark of the script\'s")', "raise SystemExit(0)", 18, "SystemExit"),
    ],
)
def test_an_error_points_at_the_scripts_own_line(cli, write, right, wrong, line, hint):
    write("lookup.py", LOOKUP.replace(right, wrong).replace("print(", "str("))
    message = cli("check lookup.py").refusal
    assert f"lookup.py, line {line}:" in message
    assert hint in message


@pytest.mark.parametrize(
    ("script", "hint"),
    [("x = 1", "no xf.Proof"), ("import exactformer as xf; p = xf.Proof('p')", "no claims")],
)
def test_a_script_with_nothing_to_check_does_not_pass(cli, write, script, hint):
    write("empty.py", script)
    assert hint in cli("check empty.py").refusal


@pytest.mark.parametrize("command", ["list", "check", "check --set n=1..2"])
def test_markup_and_escape_codes_stay_text(cli, write, command):
    script = r"""
        import exactformer as xf

        text = "[red]x[/bold]:smile:\x1b[2J\r\x9b"
        proof = xf.Proof("demo", text, n=xf.Integer(default=1))
        proof.claim(name="claim", title=text)(
            lambda n: xf.forall(holds=lambda: xf.eq(text, "", about=text), values={text: text})
        )
    """
    write("demo.py", script)
    report = cli(f"{command} demo.py").out
    assert report.count("[red]x[/bold]:smile:") >= 2
    assert not set(report) & set("\x1b\r\x9b")
