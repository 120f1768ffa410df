"""The recorder library, as Python calls it. recorder/marks/entry_points.h has the contract."""

from __future__ import annotations

import atexit
import os
from typing import Any

from gpuwhy._guard import guarded, warn

AUTOMATIC = 1
ON_HOST = 2
FROM_CALL = 4
FROM_ENGINE = 8
PASSIVE = 16
AS_RANGE = 32


def _load() -> Any:
    path = os.environ.get("GPUWHY_RECORDER")
    if not path:
        return None
    try:
        import ctypes

        library = ctypes.CDLL(path)
    except (ImportError, OSError) as error:
        warn(f"steps and phases are not recorded: {error}")
        return None
    library.gpuwhy_recorder_step.argtypes = [ctypes.c_void_p, ctypes.c_int]
    library.gpuwhy_recorder_phase_begin.argtypes = [ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int]
    atexit.register(library.gpuwhy_recorder_collect)
    return library


_library = _load()
IS_PRESENT = _library is not None


def step(stream: int, flags: int) -> None:
    _library.gpuwhy_recorder_step(stream, flags)


def begin(name: bytes, stream: int, flags: int) -> int:
    """Returns what `end` needs."""
    depth: int = _library.gpuwhy_recorder_phase_begin(name, stream, flags)
    return depth


def end(depth: int) -> None:
    if depth >= 0:
        _library.gpuwhy_recorder_phase_end(depth)


def tracing() -> int:
    """Positive if phases are wanted, 0 if they are not just now, and negative if never again."""
    answer: int = _library.gpuwhy_recorder_tracing()
    return answer


def is_waiting() -> bool:
    """Whether nothing has started the recorder yet."""
    return tracing() == 2


def step_aside() -> None:
    _library.gpuwhy_recorder_step_aside()


def finish() -> None:
    _library.gpuwhy_recorder_finish()


def is_compiling() -> bool:
    """Whether torch.compile is tracing the caller, which must then make no call of ours."""
    return False  # _torch.py puts PyTorch's own test here


def current_stream() -> int:
    return 0  # likewise


@guarded
def stream_handle(stream: Any) -> int:
    """What is no stream gives None, which the recorder takes for the default stream."""
    if stream is None:
        return current_stream()
    if isinstance(stream, int):
        return stream
    for attribute in ("cuda_stream", "ptr"):
        if hasattr(stream, attribute):
            return int(getattr(stream, attribute))
    raise TypeError(f"{type(stream).__name__} is not a CUDA stream")
