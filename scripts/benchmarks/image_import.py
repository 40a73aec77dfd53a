"""Time and memory to import 1,000 and then 10,000 montages of 300 x 300 RGB from class folders.

python -m scripts.benchmarks.image_import. Other processes' CPU time and memory are not known on Windows.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from engine.simulation.perfusion_study import simulate_perfusion_study
from scripts.benchmarks.timing import CORONET, time_script

SIDE = 300


def main() -> None:
    montages = [
        np.array(Image.fromarray(each).resize((SIDE, SIDE))) for each in simulate_perfusion_study(20).pictures
    ]
    for count in (1_000, 10_000):
        with TemporaryDirectory() as scratch:
            (folder := Path(scratch) / "study" / "normal").mkdir(parents=True)
            for number in range(count):
                pixels = montages[number % len(montages)].copy()
                bits = number >> np.arange(14) & 1  # drawn in a corner, so that no two are alike
                pixels[:8, : 8 * len(bits)] = 60 * np.repeat(bits, 8)[:, None]
                Image.fromarray(pixels).save(folder / f"P{number}.jpg", quality=90)
            wall_s, cpu_s, memory = time_script(CORONET, "import", folder.parent)
            print(f"{count:,} montages: {memory} (main + decoder), {cpu_s:.0f} s of CPU, {wall_s:.0f} s")


if __name__ == "__main__":
    main()
