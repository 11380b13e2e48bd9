"""Times `fleetplan profile` on a long request log: `python -m benchmarks.traffic [ROWS]`."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import peak_megabytes

_CHUNK_ROWS = 100_000


def write_log(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    now = np.datetime64("2027-01-01", "ms")
    with path.open("w") as file:
        file.write("timestamp,input_tokens,output_tokens\n")
        for done in range(0, rows, _CHUNK_ROWS):
            size = min(_CHUNK_ROWS, rows - done)
            times = now + random.exponential(400, size).cumsum().astype("timedelta64[ms]")
            inputs, outputs = random.integers(1, 4000, (2, size)).tolist()
            file.writelines(map("{},{},{}\n".format, times.astype(str).tolist(), inputs, outputs))
            now = times[-1]


def main(rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.csv")
        write_log(log, rows)
        started = time.perf_counter()
        subprocess.run([Path(sys.executable).with_name("fleetplan"), "profile", log], check=True)
        seconds = time.perf_counter() - started
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = peak_megabytes(used)
    print(f"{rows:,} rows: {seconds:.1f} s, {used.ru_utime + used.ru_stime:.1f} s of CPU, {megabytes:.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3_000_000)
