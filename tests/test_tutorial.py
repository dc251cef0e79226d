import pytest

from tests.tutorial import ROOT, follow

pytestmark = pytest.mark.slow


def test_the_tutorial_prints_what_it_shows(tmp_path):
    pictures = [picture for picture, _ in follow(tmp_path / "tutorial")]
    assert sorted(pictures) == sorted(path.name for path in ROOT.glob("docs/images/tutorial-*"))
