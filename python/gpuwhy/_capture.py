"""`with gpuwhy.profile() as p:`, on PyTorch's profiler."""

from __future__ import annotations

import importlib
import os
import shutil
import socket
import tempfile
import time
import weakref
from typing import Any

from gpuwhy._calls import OpenProfile
from gpuwhy._errors import Error
from gpuwhy._library import library
from gpuwhy._profile import Path, Profile


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked worker
        shutil.rmtree(folder, ignore_errors=True)


class profile(Profile):
    """Profiles a `with` block with torch.profiler, and is afterwards its open profile.

    with gpuwhy.profile() as p:
        for batch in batches:
            train(batch)
            p.step()
    print(p.report())

    The trace is kept only if `folder` names a place for it. Other keywords go to
    torch.profiler.profile. Shapes are recorded; stacks are not, as they slow the host.
    """

    def __init__(self, folder: Path | None = None, **options: Any) -> None:
        super().__init__()
        if "on_trace_ready" in options:  # PyTorch exports a trace only once
            raise Error("on_trace_ready does not apply. Name a folder to keep traces.", "usage")
        self._folder = folder
        self._options = {"record_shapes": True, **options}
        self._profiler: Any = None
        self._marker: Any = None
        self._steps = 0
        self._traces: list[str] = []
        self._remove: Any = None

    def __enter__(self) -> profile:
        if self._profiler is not None or self._traces:
            raise Error("a gpuwhy.profile() serves one `with` block. Make another.", "usage")
        library()  # fails now, and not after the work
        try:
            self._torch = importlib.import_module("torch.profiler")
        except ImportError as error:
            raise Error(f"gpuwhy.profile() needs PyTorch: {error}") from None
        if self._folder is None:
            self._place = tempfile.mkdtemp(prefix="gpuwhy-")
            self._remove = weakref.finalize(self, _remove, self._place, os.getpid())
        else:
            self._place = os.path.abspath(self._folder)
            os.makedirs(self._place, exist_ok=True)
        profiler = self._torch.profile(**self._options, on_trace_ready=self._save)
        profiler.start()
        self._profiler = profiler
        return self

    def _save(self, profiler: Any) -> None:
        name = f"{socket.gethostname()}_{os.getpid()}.{time.time_ns()}.pt.trace.json"
        path = os.path.join(self._place, name)
        profiler.export_chrome_trace(path)
        self._traces.append(path)

    def step(self) -> None:
        """Ends a step and begins the next. Without it, gpuwhy looks for the steps itself."""
        if self._profiler is None:
            raise Error("step() belongs inside the `with` block.", "usage")
        self._end_marker()
        self._profiler.step()
        # PyTorch marks steps only under a schedule.
        if self._options.get("schedule") is None:
            self._steps += 1
            self._marker = self._torch.record_function(f"ProfilerStep#{self._steps}")
            self._marker.__enter__()

    def _end_marker(self) -> None:
        marker, self._marker = self._marker, None
        if marker is not None:
            marker.__exit__(None, None, None)

    def __exit__(self, *exception: Any) -> None:
        self._end_marker()
        profiler, self._profiler = self._profiler, None
        profiler.stop()
        if self._traces:
            self._begin(self._traces, {})
        elif exception[0] is None:
            raise Error("the block ended before the schedule recorded a step.", "no-data")

    def _opened(self) -> OpenProfile:
        if not self.paths:
            raise Error("the profile is ready after its `with` block.", "usage")
        return super()._opened()

    def close(self) -> None:
        super().close()
        if self._remove:
            self._remove()
