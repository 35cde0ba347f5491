"""Fixtures for the tests of what `make dist` and `make deb` have made."""
import tarfile

import pytest

from packaged import ARCHIVE, NAME


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    """The archive's tree, with bin/ and share/."""
    folder = tmp_path_factory.mktemp("unpacked")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder)
    return folder / NAME
