"""Keeps each finished measurement, so that an interrupted run goes on where it stopped."""

import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd


@dataclass(frozen=True)
class Journal:
    folder: Path
    quick: bool

    def size(self, full, quick):
        return quick if self.quick else full

    def measure(self, work, **settings):
        """The frame that `work(**settings)` returns, with a column for each plain setting."""
        named = [work.__module__.removeprefix("reproduction."), work.__name__]
        named += [f"{name}={value}" for name, value in sorted(settings.items())]
        file = self.folder / (re.sub(r"[^\w.=,-]+", "", ",".join(named)) + ".parquet")
        if not file.exists():
            start = time.perf_counter()
            frame = pd.DataFrame(work(**settings))
            self.folder.mkdir(parents=True, exist_ok=True)
            frame.to_parquet(unfinished := file.with_suffix(".unfinished"))
            unfinished.replace(file)
            print(f"{file.stem}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
        frame = pd.read_parquet(file)
        plain = {n: v for n, v in settings.items() if pd.api.types.is_scalar(v) and n not in frame}
        return frame.assign(**plain)
