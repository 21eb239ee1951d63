"""The page, used as a person would use it."""

import os
import threading
import tomllib
from fractions import Fraction

import numpy as np
import pytest

import vidshake
from tests import clips
from tests.preview.browsing import (
    from_data_url,
    names_in,
    picture,
    serving,
    settle,
    step_to,
    wait_for_frame,
)
from vidshake.jobs import rendering

expect = pytest.importorskip("playwright.sync_api").expect

STILL = clips.dots()[..., 1]
NO_MOTION = {"dx": 0, "dy": 0, "roll": 0, "zoom": 1}


def assert_moved_by(plane, row):
    dx, dy, roll, zoom = clips.pose(STILL, plane)
    assert (dx, dy, roll) == pytest.approx((row["dx"], row["dy"], row["roll"]), abs=0.2)
    assert zoom == pytest.approx(row["zoom"], abs=0.004)


def button(page, name):
    return page.get_by_role("button", name=name)


def cues_of(page, client):
    settle(page)
    return client.edit()["cues"]


def test_click_tune_undo_save_and_render(cli, clip, visit):
    def exported(*flags):
        given = ("--hit", 0.2, "--preset", "kind", "--strength", 0.9)
        return clips.rows(cli("export", clip, *given, *flags).stdout)[9]

    with serving(clip, cues=[], preset="kind", strength=0.9) as client:
        page = visit(client)
        step_to(page, 6)
        page.locator("#picture").click()
        step_to(page, 9)
        assert np.hypot(exported()["dx"], exported()["dy"]) > 1
        assert_moved_by(picture(page), exported())
        assert page.locator("#trauma").evaluate("e => e.value") == exported()["trauma"]

        page.get_by_label("Roll").fill("4")
        page.get_by_label("Max offset").fill("22")
        settle(page)
        assert_moved_by(picture(page), exported("--roll", 4, "--max-offset", "22px"))
        page.keyboard.press("Control+z")
        settle(page)
        rolled = exported("--roll", 4)
        assert abs(rolled["roll"]) > 0.5
        assert_moved_by(picture(page), rolled)

        page.keyboard.down("c")
        assert_moved_by(picture(page), NO_MOTION)
        page.keyboard.up("c")
        assert_moved_by(picture(page), rolled)

        for name, message in (("Save cues", "csv."), ("Save preset", "toml."), ("Render", "Wrote")):
            button(page, name).click()
            expect(page.locator("#toasts")).to_contain_text(message)
    assert vidshake.read_cues(clip.with_name("clip.cues.csv")) == [vidshake.Cue(0.2)]
    preset = tomllib.loads(clip.with_name("clip.preset.toml").read_text())
    assert (preset["roll"], preset["max_offset"], preset["strength"]) == (4, "14px", 0.9)
    assert_moved_by(clips.luma(clips.decode(clip.with_name("clip.shake.mp4"))[9]), rolled)


def test_each_played_frame_gets_its_own_motion_and_a_loop_repeats(cli, clip, visit):
    rows = clips.rows(cli("export", clip, "--hit", "0.6@1", "--decay", 0.3).stdout)
    watch = """() => new Promise((done) => {
        const [seen, video] = [[], document.getElementById("video")];
        const note = (_, { mediaTime }) => {
            const isRepeat = mediaTime < seen.at(-1)?.[0];
            seen.push([mediaTime, document.getElementById("picture").toDataURL()]);
            if (isRepeat && seen.some(([time]) => time > 0.6)) done(seen);
            else video.requestVideoFrameCallback(note);
        };
        video.requestVideoFrameCallback(note);
    })"""
    with serving(clip, hit="0.6@1", decay=0.3) as client:
        page = visit(client)
        page.keyboard.press("l")
        seen = page.evaluate(watch)
        expect(button(page, "Loop hit")).to_have_attribute("aria-pressed", "true")
    for seconds, address in seen[:: len(seen) // 10 + 1]:
        assert_moved_by(from_data_url(address), rows[round(30 * seconds)])
    assert seen[-1][0] >= 0.09  # Back to half a second before the hit, not to the start.


def test_hits_are_dragged_given_a_preset_and_deleted(clip, visit):
    with serving(clip, hit="1@0.5") as client:
        page = visit(client)
        box = page.locator("#timeline").bounding_box()
        middle = box["y"] + box["height"] / 2

        def x_of(seconds, start=0, span=3):
            return box["x"] + box["width"] * (seconds - start) / span

        def drag(from_x, to_x, to_y):
            page.mouse.move(from_x, middle)
            page.mouse.down()
            page.mouse.move(to_x, to_y, steps=3)
            page.mouse.up()

        drag(x_of(1), x_of(2), middle + 5)
        assert cues_of(page, client) == [{"time": 2, "strength": 0.5}]
        drag(x_of(2), x_of(2) + 3, box["y"] - 40)
        assert cues_of(page, client) == [{"time": 2, "strength": 1}]
        button(page, "Undo").click()
        assert cues_of(page, client) == [{"time": 2, "strength": 0.5}]

        button(page, "Zoom in").click()  # About the selected hit, so 1 s to 2.5 s is in view.
        drag(x_of(2, 1, 1.5), x_of(1.5, 1, 1.5), middle)
        page.get_by_label("Hit preset").select_option("keyed")
        keyed = {"time": 1.5, "strength": 0.5, "preset": "keyed", "duration": 0.5}
        assert cues_of(page, client) == [keyed]
        button(page, "Delete").click()
        assert cues_of(page, client) == []


def test_the_keyboard_alone_edits_hits_and_a_reload_keeps_them(clip, visit):
    with serving(clip, hit=["0.5", "2@0.5"]) as client:
        page = visit(client)
        for key in ("]", "Delete", "]", "ArrowUp", ".", "Home", "h"):
            page.keyboard.press(key)
        page.get_by_label("Preset", exact=True).select_option("rumble")
        page.get_by_label("Label").press_sequentially("hello")  # Its letters are shortcuts too.
        page.keyboard.press("Enter")
        page.get_by_label("Direction").fill("9999")
        page.keyboard.press("Enter")
        expect(page.locator("#toasts")).to_contain_text("direction is 9999")
        settle(page)

        page.reload()
        settle(page)
        expect(page.get_by_label("Preset", exact=True)).to_have_value("rumble")
        page.keyboard.press("Control+s")
        expect(page.locator("#toasts")).to_contain_text("Saved")
    saved = vidshake.read_cues(clip.with_name("clip.cues.csv"))
    assert saved == [vidshake.Cue(0, label="hello"), vidshake.Cue(2.033, 0.55)]


def test_a_preset_that_breaks_on_disk_costs_no_earlier_edit(clip, visit):
    preset = clip.with_name("house.toml")
    preset.write_text("roll = 1\n")
    with serving(clip, hit="1", preset=preset) as client:
        page = visit(client)
        for key in ("h", "ArrowUp"):
            page.keyboard.press(key)
            settle(page)
        preset.write_text("roll = much\n")
        page.get_by_label("Kick").fill("2")
        expect(page.locator("#toasts")).to_contain_text("house.toml, line 1")
        settle(page)
        page.keyboard.press("Control+z")
        settle(page)
        expect(page.locator("#hit-count")).to_have_text("2 hits")
        expect(page.get_by_label("Kick")).not_to_have_value("2")


def test_detecting_again_replaces_heard_hits_and_keeps_placed_ones(clip, visit):
    with serving(clip, detector="loudness") as client:
        page = visit(client)
        for key in ("h", "]", "Delete"):
            page.keyboard.press(key)
        assert [cue["time"] for cue in cues_of(page, client)] == pytest.approx([0, 2], abs=0.03)
        button(page, "Detect").click()
        expect(page.locator("#toasts")).to_contain_text("Heard 2 hits")
        times = [cue["time"] for cue in cues_of(page, client)]
    assert times == pytest.approx([0, 0.5, 2], abs=0.03)


def test_saving_asks_first_and_markup_stays_text(clip, visit):
    markup = "&amp; <b>bold" if os.name == "posix" else "&amp;"
    clip = clip.rename(clip.with_name(f"{markup}.mp4"))
    sidecar = clip.with_name(f"{markup}.cues.csv")
    sidecar.write_text("2\n")
    with serving(clip, cues=[vidshake.Cue(1, label=markup)]) as client:
        page = visit(client, permissions=["clipboard-read", "clipboard-write"])
        page.keyboard.press("]")
        expect(page.get_by_label("Label")).to_have_value(markup)
        expect(page.locator("#clip-name")).to_have_text(clip.name)
        button(page, "Save cues").click()
        expect(page.get_by_role("dialog")).to_contain_text(f"{sidecar.name} already exists.")
        button(page, "Keep it").click()
        button(page, "Copy").click()
        expect(page.locator("#toasts")).to_contain_text("save the cues first")
        assert str(sidecar) in page.evaluate("navigator.clipboard.readText()")
        assert sidecar.read_text() == "2\n"

        button(page, "Save cues").click()
        button(page, "Replace").click()
        expect(page.locator("#toasts")).to_contain_text(f"Saved {sidecar.name}")
        assert page.locator("b").count() == 0
    assert vidshake.read_cues(sidecar) == [vidshake.Cue(1, label=markup)]


def test_a_cancelled_render_shows_its_progress_and_leaves_no_file(clip, visit, monkeypatch):
    reencode = rendering.reencode

    def stalled(*arguments, feedback, **more):
        feedback.progress("rendering", 0.25)
        while not feedback.should_cancel():
            threading.Event().wait(0.01)
        return reencode(*arguments, feedback=feedback, **more)

    monkeypatch.setattr(rendering, "reencode", stalled)
    with serving(clip, hit="1", reencode=True) as client:
        page = visit(client)
        button(page, "Render").click()
        expect(page.locator("#render-job")).to_contain_text("25%")
        page.reload()
        button(page, "Cancel").click()
        expect(page.locator("#toasts")).to_contain_text("Cancelled")
        assert names_in(clip.parent) == ["clip.mp4"]


def test_a_wish_for_less_motion_reduces_the_shake_until_it_is_switched_off(cli, clip, visit):
    def exported(*flags):
        return clips.rows(cli("export", clip, "--hit", "0@1", *flags).stdout)[0]

    with serving(clip, hit="0@1") as client:
        page = visit(client, reduced_motion="reduce")
        assert_moved_by(picture(page), exported("--reduce"))
        assert picture(page).min() > 30  # The edge is mirrored, not black.
        page.get_by_label("Reduce shake").uncheck()
        settle(page)
        page.reload()
        settle(page)
        assert_moved_by(picture(page), exported())


WITHOUT_H264 = "HTMLMediaElement.prototype.canPlayType = (t) => t.includes('avc1') ? '' : 'maybe'"


@pytest.mark.parametrize(
    ("name", "options", "script"),
    [
        ("a.mkv", {}, None),
        ("a.webm", {"codec": "libvpx-vp9"}, None),
        ("a.mov", {"codec": "prores_ks", "pix_fmt": "yuv422p10le"}, None),
        ("b.mkv", {}, WITHOUT_H264),
    ],
    ids=["remux", "vp9-remux", "proxy", "vp9-proxy"],
)
def test_a_copy_shows_the_frame_that_the_page_names(tmp_path, visit, name, options, script):
    path = clips.make_clip(
        tmp_path / name,
        lambda index: np.full((180, 320, 3), 30 * index, np.uint8),
        pts=[500 + 40 * index for index in range(8)],
        time_base=Fraction(1, 1000),
        sound=True,
        seconds=1,
        **options,
    )
    with serving(path, cues=[]) as client:
        page = visit(client, script=script)
        for frame in (3, 7, 2):
            step_to(page, frame)
            assert picture(page).mean() == pytest.approx(30 * frame, abs=8)


def test_a_file_that_will_not_play_falls_back_to_a_copy(clip, visit):
    with serving(clip, hit="1") as client:
        page = visit(client)
        page.route("**/video/0", lambda route: route.fulfill(body="not a video"))
        page.reload()
        settle(page)
        page.keyboard.press("Shift+ArrowRight")
        wait_for_frame(page, 30)
        assert clips.pose(STILL, picture(page))[3] > 1.005
