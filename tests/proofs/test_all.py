"""The bundled proofs, all together."""


def test_the_bundled_claims_draw_no_warning(cli):
    done = cli("check --json")
    assert done.status == 0
    assert {x["id"]: x["warnings"] for x in done.json["claims"] if x["warnings"]} == {}
