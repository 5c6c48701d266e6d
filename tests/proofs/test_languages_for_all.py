"""The softmax networks that are proved at every length as theorems."""

import json

import pytest

import exactformer as xf
from exactformer.checking.replay import record_of, replay
from exactformer.proofs.languages import for_all


@pytest.mark.parametrize("claim", [for_all.parity_for_all, for_all.first_token_for_all], ids=repr)
def test_it_is_proved_with_nothing_assumed_and_replays(claim):
    result = xf.check(claim)
    assert (result.verdict, result.assumes) == ("proved", ())
    record = json.loads(json.dumps(record_of(claim, result)))
    assert replay(record, lambda id: claim).verdict == "proved"
