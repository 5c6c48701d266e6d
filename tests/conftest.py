from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded and quick. For a longer search: pytest --hypothesis-profile thorough
settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    max_examples=50,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), derandomize=False, max_examples=2000
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """Reference data that is kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder
