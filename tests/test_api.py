"""The public API."""

import pytest

import exactformer as xf


@pytest.mark.parametrize("name", xf.__all__)
def test_a_public_name_resolves(name):
    assert getattr(xf, name).__module__.startswith("exactformer.")


def test_dir_lists_each_public_name_once():
    assert dir(xf) == sorted(set(xf.__all__))


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="verify"):
        _ = xf.verify
