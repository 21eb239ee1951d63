from fractions import Fraction

import pytest

from vidshake.cues.times import parse_rate, parse_time
from vidshake.errors import UsageError

NTSC = Fraction(30000, 1001)


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        (2, 2.0),
        (" 1.5 ", 1.5),
        ("1,5", 1.5),
        (".5", 0.5),
        ("1.5E+01", 15.0),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1.5 s", 1.5),
        ("250ms", 0.25),
        ("2:11.762", 131.762),
        ("90:00", 5400.0),
        ("1:02:03,5", 3723.5),
        ("00:00:20:15", 20.6),
        ("120f", 4.8),
    ],
)
def test_every_spelling_of_a_time(value, seconds):
    assert parse_time(value, fps=Fraction(25), where="--from") == seconds


@pytest.mark.parametrize(
    ("timecode", "fps", "frame"),
    [
        ("01:00:00:00", NTSC, 108_000),
        ("00:00:59;29", NTSC, 1799),
        ("00:01:00;02", NTSC, 1800),
        ("00:10:00;00", NTSC, 17_982),
        ("00;15;11;24", NTSC, 27_326),
        ("01:00:00;00", NTSC, 107_892),
        ("00:01:00;04", 2 * NTSC, 3600),
        ("01:00:00;00", 2 * NTSC, 215_784),
        ("00:00:01:143", Fraction(144), 287),
    ],
)
def test_a_timecode_counts_frames(timecode, fps, frame):
    assert parse_time(timecode, fps=fps, where="") == pytest.approx(float(frame / fps), abs=1e-9)


def test_drop_frame_timecode_keeps_to_the_clock_beside_a_30_fps_video():
    assert parse_time("01:00:00;00", fps=Fraction(30), where="") == pytest.approx(3599.9964)


@pytest.mark.parametrize(
    ("value", "fps", "message"),
    [
        ("soon", None, "is not a time"),
        ("nan", None, "is not a time"),
        (float("inf"), None, "is not a time"),
        (True, None, "is not a time"),
        ("1_0", None, "is not a time"),
        ("-0:01", None, "is negative"),
        ("1:75", None, "below 60"),
        ("1e6", None, "100 hours"),
        ("120f", None, "--fps"),
        ("00:00:01:25", Fraction(25), "frame 25.*--fps"),
        ("00:00:01;00", Fraction(25), "drop-frame.*--fps"),
        ("00:01:00;01", NTSC, "skips"),
    ],
)
def test_a_wrong_time_names_its_place_and_its_fault(value, fps, message):
    with pytest.raises(UsageError, match=f"^--from: .*{message}"):
        parse_time(value, fps=fps, where="--from")


def test_an_offset_may_be_negative():
    assert parse_time("-01:00:00:00", fps=NTSC, where="", signed=True) == -3603.6


@pytest.mark.parametrize(
    ("value", "rate"),
    [
        ("29.97", NTSC),
        (29.97, NTSC),
        ("30000/1001", NTSC),
        ("23.98", Fraction(24000, 1001)),
        ("59,94 fps", 2 * NTSC),
        ("30", 30),
        (12.5, Fraction(25, 2)),
    ],
)
def test_a_rounded_ntsc_rate_is_made_exact(value, rate):
    assert parse_rate(value) == rate


@pytest.mark.parametrize("value", ["0", "-30", "30/0", "fast", "nan", 1e9])
def test_a_wrong_rate_is_refused(value):
    with pytest.raises(UsageError, match="--fps"):
        parse_rate(value)
