import io

import numpy as np
import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes text, bytes or an array to a file, and gives its path."""

    def save(content, name="data"):
        if isinstance(content, np.ndarray):
            np.save(stream := io.BytesIO(), content)
            content = stream.getvalue()
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return save
