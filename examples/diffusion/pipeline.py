"""Four modules, chained on each of several devices, with several requests in flight on each."""

import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue

import numpy as np

import ingot

MODULES = ("text", "unet", "scheduler", "vae")
# A queued step already has its memory, so a request gets only this far ahead of its device.
STEPS_AHEAD = 2


@dataclass(frozen=True)
class Request:
    # By tokenizer, then the negative prompt and the prompt.
    tokens: np.ndarray
    has_negative_prompt: bool
    seed: int
    steps: int
    guidance: float


class Pipeline:
    def __init__(self, folder: Path, devices: Sequence[str], in_flight: int) -> None:
        self.settings = json.loads((folder / "pipeline.json").read_text())
        # The modules on one opened device share its queue, so their work follows with no gap.
        loaded = [
            [ingot.load(folder / f"{name}.ingot", device=device) for name in MODULES]
            for device in map(ingot.open_device, devices)
        ]
        # A lane serves one request at a time. Clones share their weights.
        self.lanes: SimpleQueue[list[ingot.Function]] = SimpleQueue()
        self.lane_count = in_flight * len(devices)
        for modules in loaded * in_flight:
            self.lanes.put([module.clone().main for module in modules])

    def draw_all(self, requests: Iterable[Request]) -> Iterator[np.ndarray]:
        """The images, in order, as rows of RGB pixels from 0 to 1."""
        with ThreadPoolExecutor(self.lane_count) as threads:
            yield from threads.map(self.draw, requests)

    def draw(self, request: Request) -> np.ndarray:
        """Thread-safe. It takes the lane that has been free for longest."""
        lane = self.lanes.get()
        try:
            return self.queue(request, *lane).numpy()
        finally:
            self.lanes.put(lane)

    def plan(self, request: Request) -> tuple[np.ndarray, np.ndarray]:
        """The first latent, and a row for each step and for the end: timestep, sigma, guidance."""
        schedules = self.settings["schedules"]
        if not 1 <= request.steps <= len(schedules):
            raise ValueError(f"there must be 1 to {len(schedules)} steps, not {request.steps}")
        chosen = schedules[request.steps - 1]
        noise = np.random.default_rng(request.seed).standard_normal(
            self.settings["latent_shape"], np.float32
        )
        # A guidance of 1 or less means none.
        columns = [*chosen["timesteps"], 0], chosen["sigmas"], max(request.guidance, 1)
        schedule = np.stack(np.broadcast_arrays(*columns), axis=1, dtype=np.float32)
        return noise * np.float32(chosen["first_spread"]), schedule

    def queue(
        self,
        request: Request,
        text: ingot.Function,
        unet: ingot.Function,
        scheduler: ingot.Function,
        vae: ingot.Function,
    ) -> ingot.DeviceArray:
        """Each result carries the fence of its work, which the next module's work waits for."""
        keeps_negative = request.has_negative_prompt or not self.settings["zeroes_absent_prompt"]
        prompt = text.submit(request.tokens, np.array([keeps_negative, 1], np.float32))
        latent, schedule, step = unet.place(*self.plan(request), [0], *prompt)[:3]

        ahead: deque[ingot.DeviceArray] = deque()
        for _ in range(request.steps):
            if len(ahead) == STEPS_AHEAD:
                ahead.popleft().wait()
            [noise] = unet.submit(latent, schedule, step, *prompt)
            latent, step = scheduler.submit(latent, schedule, step, noise)
            ahead.append(latent)
        return vae.submit(latent)[0]
