import numpy as np
import pytest

from tests.clips import plan_without_video
from vidshake import Cue


def keyed(*cues, **options):
    return plan_without_video(*cues, **{"preset": "keyed", "max_offset": "20px", **options})


def test_it_moves_in_straight_lines_between_uniform_keys():
    plan = keyed(Cue(1, 0.5, frequency=4), to=600)
    key_times = 1 + np.arange(2000) / 4
    keys = plan.at(key_times).dx
    assert keys[0] == 0
    assert plan.at(key_times[:-1] + 0.075).dx == pytest.approx(0.7 * keys[:-1] + 0.3 * keys[1:])
    assert abs(keys).max() <= 10
    assert np.histogram(keys, 4, (-10, 10))[0] == pytest.approx([500] * 4, abs=70)
    assert abs(np.corrcoef(keys, plan.at(key_times).dy)[0, 1]) < 0.1


def test_a_later_cue_takes_over_with_no_jump_and_no_wait():
    first = Cue(1, 1, frequency=2)
    alone, both = keyed(first), keyed(first, Cue(1.7, 0.05, frequency=10))
    assert abs(alone.at(1.7).dx) > 1
    assert both.at([1.6, 1.7]).dx == pytest.approx(alone.at([1.6, 1.7]).dx)
    assert abs(both.at(np.linspace(1.8, 9, 500)).dx).max() <= 1 + 1e-6


@pytest.mark.parametrize("stop", ["duration", "strength 0"])
def test_it_stops_at_once_or_in_a_straight_line(stop):
    def stopping(release):
        if stop == "duration":
            return keyed(Cue(1, 1, duration=1.1, release=release))
        return keyed(Cue(1, 1), Cue(2.1, 0, release=release))

    at_stop = float(keyed(Cue(1, 1)).at(2.1).dx)
    assert at_stop != 0
    assert stopping(0).at([2.1, 2.2]).dx.tolist() == [0, 0]
    assert stopping(0.4).at([2.1, 2.2, 2.4, 2.5, 3]).dx == pytest.approx(
        np.array([1, 0.75, 0.25, 0, 0]) * at_stop, abs=1e-6
    )
    assert stopping(0.4).at(2.5).zoom == 1


def test_a_hit_flag_lasts_half_a_second_but_a_cue_goes_on():
    assert keyed(hit=1, release=0).at([1.45, 1.5]).trauma.tolist() == [0.5, 0]
    assert keyed(Cue(1)).at(11).trauma == 0.5


def test_the_presets_duration_beats_the_half_second(tmp_path):
    (tmp_path / "p.toml").write_text('extends = "keyed"\nduration = 2\nrelease = 0')
    plan = keyed(Cue(5), hit=1, preset=tmp_path / "p.toml")
    assert plan.at([2.9, 3, 6.9, 7]).trauma.tolist() == [0.5, 0, 0.5, 0]


def test_keyed_cells_on_a_trauma_cue_give_a_warning():
    (warning,) = plan_without_video(Cue(1, frequency=5), Cue(2, frequency=5)).warnings
    assert "frequency" in warning
    assert "cues[0]" in warning
