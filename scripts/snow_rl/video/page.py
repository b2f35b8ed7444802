"""Drive robots from a browser."""

import functools
import itertools
import queue
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import viser

from snow_rl.config.terrain import Terrain
from snow_rl.video.lane import Lane
from snow_rl.video.walker import FRAME_TIME, Walker

LOOPBACK = "127.0.0.1"
LANE_WIDTH = 4.9  # m
PUSH = 0.7  # m/s
# By slider: its limit, the step of a key, and what raises and lowers it. WASD, Q, E and the arrows move the camera.
STEERING: dict[str, tuple[float, float, dict[Any, str]]] = {
    "Forward, m/s": (1.0, 0.1, {"I": "Faster", "K": "Slower"}),
    "Left, m/s": (0.6, 0.1, {"U": "Step left", "O": "Step right"}),
    "Turn, rad/s": (1.0, 0.2, {"J": "Turn left", "L": "Turn right"}),
}
HELP = "**I K** speed, **J L** turn, **U O** sideways, **X** stop. The map is red for hazards and blue for depth."


class Page:
    """The browser's events arrive on other threads, so they queue up for the one that simulates."""

    def __init__(
        self, walkers: Mapping[str, Walker], terrains: Mapping[str, Terrain], first: str, follows: bool, port: int
    ) -> None:
        self.server = server = viser.ViserServer(LOOPBACK, port, label="snow-rl", verbose=False)
        self._walkers, self._terrains = list(walkers.values()), terrains
        self._events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._random = np.random.default_rng(0)
        server.gui.configure_theme(control_layout="fixed", control_width="large", show_share_button=False)
        self._add_controls(first, follows)
        across = LANE_WIDTH * (np.arange(len(walkers)) - (len(walkers) - 1) / 2)
        self._lanes = [
            Lane(server, index, title, walker, np.array([across[index], 0, 0]))
            for index, (title, walker) in enumerate(walkers.items())
        ]
        server.initial_camera.look_at = (0, 0, 0.4)
        server.initial_camera.position = np.array([0.3, -1.7, 1.3]) + (len(walkers) - 1) * np.array([0, -2.7, 1.1])

    @property
    def address(self) -> str:
        return f"http://{LOOPBACK}:{self.server.get_port()}"

    def run(self) -> None:
        """In real time, or as near as the machine allows, while a browser is watching."""
        due = time.monotonic()
        for frame in itertools.count():
            while not self.server.get_clients():
                time.sleep(FRAME_TIME)
            self.next_frame(frame)
            due = max(due + FRAME_TIME, time.monotonic() - FRAME_TIME)
            time.sleep(max(due - time.monotonic(), 0))

    def next_frame(self, frame: int) -> None:
        while not self._events.empty():
            self._events.get()()
        for walker in self._walkers:
            walker.command = None if self._follows.value else np.array([slider.value for slider in self._sliders])
            walker.next_frame()
        with self.server.atomic():
            for lane in self._lanes:
                lane.show(frame)

    def _add_controls(self, first: str, follows: bool) -> None:
        gui = self.server.gui
        gui.add_markdown(HELP)
        self._sliders: list[Any] = []
        for label, (limit, step, keys) in STEERING.items():
            slider = gui.add_slider(label, -limit, limit, 0.05, 0.0)
            slider.on_update(self._queued(self._take_over))
            for (key, name), change in zip(keys.items(), (step, -step), strict=True):
                gui.add_command(name, hotkey=key).on_trigger(self._queued(functools.partial(_nudge, slider, change)))
            self._sliders.append(slider)
        self._follows: Any = gui.add_checkbox("Follow course", follows)
        self._terrain = gui.add_dropdown("Terrain", list(self._terrains), initial_value=first)
        self._terrain.on_update(self._queued(functools.partial(self._start, 0)))
        actions: dict[Any, tuple[str, Callable[[], None]]] = {
            "X": ("Stop", self._stop),
            "P": ("Push", self._push),
            "N": ("Next episode", lambda: self._start(max(walker.episode for walker in self._walkers) + 1)),
        }
        for key, (name, action) in actions.items():
            gui.add_command(name, hotkey=key).on_trigger(self._queued(action))
            gui.add_button(f"{name} ({key})").on_click(self._queued(action))

    def _queued(self, action: Callable[[], None]) -> Callable[[Any], None]:
        return lambda event: self._events.put(action)

    def _take_over(self) -> None:
        self._follows.value = False

    def _stop(self) -> None:
        self._take_over()
        for slider in self._sliders:
            slider.value = 0.0

    def _push(self) -> None:
        angle = self._random.uniform(0, 2 * np.pi)
        for walker in self._walkers:
            walker.push(PUSH * np.cos(angle), PUSH * np.sin(angle))

    def _start(self, episode: int) -> None:
        for walker in self._walkers:
            walker.start(self._terrains[self._terrain.value], episode)


def _nudge(slider: Any, change: float) -> None:
    slider.value = round(float(np.clip(slider.value + change, slider.min, slider.max)), 2)
