"""detector.py threaded|asyncio: serves a model with onnxruntime, in either style."""

import asyncio
import concurrent.futures
import math
import pathlib
import sys
import time

import detector_model
import numpy as np
import onnxruntime
import traffic
from plants import Schedule

SLOW_OPERATORS = {"crowd": "suppress", "gallery": "match_faces"}


class Detector:
    def __init__(self):
        self.schedule = Schedule()
        pathlib.Path("detector.onnx").write_bytes(detector_model.build())
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession("detector.onnx", options)
        generator = np.random.default_rng(0)
        self.pixels = generator.random((20_000, detector_model.WIDTH), np.float32)
        corners = generator.random((20_000, 2), np.float32) * 10_000
        self.boxes = np.hstack([corners, corners + 5])

    def infer(self, plant):
        # Suppression compares each box with all the others.
        boxes = round(600 * math.sqrt(plant.effort)) if plant.variant == "crowd" else 100
        faces = round(100 * plant.effort) if plant.variant == "gallery" else 8
        inputs = {
            "image": self.pixels[:256],
            "faces": self.pixels[:faces],
            "boxes": self.boxes[None, :boxes],
            "scores": self.pixels.reshape(1, 1, -1)[..., :boxes],
        }
        with plant.timed({"culprit": SLOW_OPERATORS.get(plant.variant)}):
            return self.session.run(None, inputs)

    def detect(self):
        with self.schedule.request() as plant:
            return len(self.infer(plant)[1])

    async def detect_async(self):
        with self.schedule.request() as plant:
            outputs = await asyncio.to_thread(self.infer, plant)
            return len(outputs[1])

    def serve(self):
        with concurrent.futures.ThreadPoolExecutor(2, "inference") as pool:
            for pause in traffic.pauses(self.schedule):
                pool.submit(self.detect)
                time.sleep(pause)

    async def serve_async(self):
        for pause in traffic.pauses(self.schedule):
            await asyncio.gather(self.detect_async(), asyncio.sleep(pause))


if __name__ == "__main__":
    if sys.argv[1] == "asyncio":
        asyncio.run(Detector().serve_async())
    else:
        Detector().serve()
