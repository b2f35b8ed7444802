"""`snow-rl play`, on film and in a real browser."""

import io
import os
import re
import shutil
import signal
import subprocess
import sys

import av
import numpy as np
import psutil
import pytest
from builders import refusal
from PIL import Image
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait
from snow_rl.config.course import COURSES
from snow_rl.config.terrain import BENCHMARK, FIELD
from snow_rl.evaluation.opening import open_actor
from snow_rl.hardware import find_opengl
from snow_rl.video.surface import Surface
from snow_rl.video.walker import Walker

PLAY = [sys.executable, "-m", "snow_rl", "play"]


@pytest.fixture(scope="module")
def walker():
    return Walker(open_actor("reference-snow"), COURSES["joystick"], BENCHMARK["shallow"])


def walk(walker, frames):
    for _ in range(frames):
        walker.next_frame()


def test_a_walker_obeys_and_the_surface_follows_it_in_constant_memory(walker):
    walker.start(BENCHMARK["shallow"])
    walker.command, surface = np.array([0.6, 0, 0]), Surface(walker.ground, 5)
    for _ in range(250):
        walker.next_frame()
        surface.follow(walker.sight)
    assert walker.motion == pytest.approx(walker.command, abs=0.2) and np.hypot(*walker.sight.qpos[:2]) > 4
    ahead = (surface.xy - walker.sight.qpos[:2]) @ walker.upright.inv().apply([1, 0, 0])[:2]
    dents = surface.heights < surface.heights.max() - 0.05
    assert surface.heights.shape == (81, 81) and dents[ahead < -1].any() and not dents[ahead > 1].any()
    assert walker.sight.certainty[:10].max() > 0.3  # the radar looks ahead, which is up


def test_a_hard_push_fells_it_and_it_meets_the_next_episode(walker):
    walker.start(FIELD["slope"])
    np.testing.assert_allclose(walker.upright.apply(np.array(walker.ground.gravity)), [0, 0, -9.81], atol=1e-4)
    walker.push(-6, 0)
    walk(walker, 40)
    assert walker.has_fallen
    walk(walker, 40)
    assert walker.episode == 1


def test_both_views_show_the_same_episode_with_a_robot_and_its_footprints(tmp_path):
    find_opengl() or pytest.skip("there is no OpenGL")
    words = "reference-snow ./copy --terrain deep --video walk.mp4 --seconds 0.8"
    shutil.copytree("results/reference/snow", tmp_path / "copy")
    subprocess.run([*PLAY, *words.split()], cwd=tmp_path, check=True)
    with av.open(str(tmp_path / "walk.mp4")) as video:
        frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode()]
    left, right = np.split(frames[-1][70:290], 2, axis=1)
    assert len(frames) == 20 and np.abs(left - right).mean() < 3
    assert (left.max(axis=2) < 90).mean() > 0.01 and (left[..., 2] - left[..., 0] > 30).mean() > 0.002


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--terrain depe", "did you mean 'deep'"),
        ("--terrain deep --course crossing", "crevasse"),
        ("--terrain deep --video walk.gif", "must end in .mp4"),
        ("--terrain deep --video walk.mp4 --seconds nan", "--seconds"),
    ],
)
def test_a_faulty_request_is_named(words, cause, capsys):
    assert cause in refusal(capsys, f"play reference {words}")


@pytest.fixture
def browser():
    driver = shutil.which("chromedriver") or pytest.skip("there is no chromedriver")
    options = webdriver.ChromeOptions()
    flags = ["headless=new", "enable-unsafe-swiftshader", "window-size=800,450", "no-first-run", "disable-sync"]
    flags += ["disable-background-networking", "disable-component-update"]
    if os.geteuid() == 0:  # Chromium refuses to start its sandbox as root
        flags.append("no-sandbox")
    for flag in flags:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture
def server():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # or a background job would pass on ignoring it
    with subprocess.Popen([*PLAY, "reference-snow", "--terrain", "shallow"], stdout=subprocess.PIPE, text=True) as run:
        yield run
        run.send_signal(signal.SIGINT)
    assert run.returncode == 0


def test_keys_steer_the_robot_on_a_page_that_only_this_machine_can_open(browser, server):
    browser.get(next(found[1] for line in server.stdout if (found := re.match(r"open (\S+),", line))))
    listening = [each.laddr.ip for each in psutil.Process(server.pid).net_connections() if each.status == "LISTEN"]
    assert listening == ["127.0.0.1"]

    def forward_speeds():
        values = browser.execute_script("return [...document.querySelectorAll('input')].map(each => each.value)")
        return [float(speed) for speed in re.findall(r"ahead (\S+),", " ".join(values))]

    wait = WebDriverWait(browser, 90)
    wait.until(lambda _: forward_speeds()[:1] == [0])
    webdriver.ActionChains(browser).send_keys("iiiii").perform()
    wait.until(lambda _: forward_speeds() == [0.5, pytest.approx(0.5, abs=0.15)])
    scene = np.asarray(Image.open(io.BytesIO(browser.get_screenshot_as_png())).convert("RGB"))[:, :350]
    assert (scene.max(axis=2) < 170).mean() > 0.003  # the robot, on white
