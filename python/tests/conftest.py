import shutil
from pathlib import Path

import ascq
import pytest


@pytest.fixture
def testdata():
    return Path(__file__).parents[2] / "testdata"


@pytest.fixture
def sample(testdata):
    return testdata / "slow-card"


@pytest.fixture
def job(sample):
    return ascq.open(sample)


@pytest.fixture
def damaged(sample, tmp_path):
    copy = shutil.copytree(sample, tmp_path / "damaged")
    min(copy.rglob("kernel_details.csv")).write_bytes(b"\0\1\2 no table\n")
    return copy
