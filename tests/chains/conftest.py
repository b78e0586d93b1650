import pytest

from tests.scripted import calibrated


@pytest.fixture
def trusted(tmp_path):
    """The settings under which the scripted model has passed calibration."""
    return calibrated(tmp_path)
