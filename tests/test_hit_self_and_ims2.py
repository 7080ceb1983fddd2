"""The readers of hit_self and ims2."""

from collections import Counter

import pytest

from rotorlab.data.public import download, hit_self, hit_sm, ims2
from rotorlab.data.sources import Public


@pytest.mark.parametrize(("folder", "reader"), [("hit_self", hit_self), ("ims2", ims2)])
def test_every_file_has_a_checksum(folder, reader):
    assert {file.name for file in reader.files()} == download.known_checksums(folder).keys()


def test_the_two_hit_rigs_have_their_own_addresses():
    assert not {file.url for file in hit_self.files()} & {file.url for file in hit_sm.files()}


def test_ims2_leaves_out_the_neighbours_of_the_faulty_bearing(mirror, tmp_path):
    dataset = Public("ims2", ims2.files()[24:26], ims2.read).load("ims2", tmp_path)
    expected = [("healthy", f"bearing {n}") for n in (1, 2, 3, 4)] + [("outer", "bearing 1")]
    assert [(r.label, r.group) for r in dataset.recordings] == expected
    assert {r.signal.shape for r in dataset.recordings} == {(1, 20_480)}
    assert dataset.recordings[-1].fault_hz == pytest.approx(236.4, abs=0.1)


def test_hit_self_has_seven_states_at_three_speeds(mirror, tmp_path):
    dataset = Public("hit_self", hit_self.files(), hit_self.read).load("hit_self", tmp_path)
    assert Counter(r.shaft_hz for r in dataset.recordings) == {10: 7, 15: 7, 20: 7}
    assert len(dataset.classes) == 7
