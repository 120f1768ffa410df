"""What `gpuwhy record` sets up in every Python process of a job."""

from __future__ import annotations

import gc
import os
import posix
import sys
from typing import Any

from gpuwhy import (
    _recorder,
    _serving,
    _steps,
    _torch,
    _torch_compile,
    _torch_optimizers,
    _torch_phases,
)
from gpuwhy._guard import guarded
from gpuwhy._imports import after_import
from gpuwhy._patches import replace

_collection = -1


@guarded
def _mark_collection(moment: str, details: dict[str, int]) -> None:
    global _collection
    if details["generation"] == 0:  # they take microseconds, and come by the thousand
        return
    if moment == "start":
        _collection = _recorder.begin(b"gc", 0, _recorder.AUTOMATIC | _recorder.ON_HOST)
    else:
        _recorder.end(_collection)
        _collection = -1


def _switch_collections() -> None:
    if _mark_collection in gc.callbacks:
        gc.callbacks.remove(_mark_collection)
    if _steps.state.is_traced:
        gc.callbacks.append(_mark_collection)


def _point_to_nvidia_wheels() -> None:
    """The recorder looks there for CUPTI when the framework has not loaded one."""
    for entry in sys.path:
        folder = os.path.join(entry, "nvidia")
        if os.path.isdir(folder):
            os.environ["GPUWHY_NVIDIA_FOLDER"] = folder
            return


def _finish_before_exit() -> None:
    """multiprocessing ends the processes that it forks with os._exit, which runs no exit handlers.
    Without a final record, ranks that ended well would look killed."""

    def wrap(original: Any) -> Any:
        def _exit(status: int) -> None:
            if status == 0:
                _recorder.finish()
            original(status)

        return _exit

    replace(posix, "_exit", wrap)  # where pickle looks for it
    os._exit = posix._exit


def _make_way_for_jax(profiler: Any) -> None:
    def wrap(original: Any) -> Any:
        def start_trace(*arguments: Any, **keywords: Any) -> Any:
            _recorder.step_aside()
            return original(*arguments, **keywords)

        return start_trace

    replace(profiler, "start_trace", wrap)


def _mark_torch(torch: Any) -> None:
    if _recorder.is_compiling is torch.compiler.is_compiling:  # else `connect` has said why not
        _torch_optimizers.install(torch)
        _torch_phases.install(torch)


def install() -> None:
    if not _recorder.IS_PRESENT:
        return
    _point_to_nvidia_wheels()
    _finish_before_exit()
    after_import("torch", _torch.connect)
    after_import("torch._dynamo", _torch_compile.keep_compiler_out)
    after_import("jax._src.profiler", _make_way_for_jax)
    if os.environ.get("GPUWHY_HOOKS") == "0":
        return
    _steps.switches.append(_switch_collections)
    _switch_collections()
    os.register_at_fork(after_in_child=guarded(_steps.refresh))
    after_import("torch", _mark_torch)
    after_import("torch._dynamo", _torch_compile.mark_regions)
    after_import("deepspeed.runtime.engine", _torch_optimizers.install_in_deepspeed)
    after_import("vllm.v1.worker.gpu_worker", _serving.install_in_vllm)
    after_import("sglang.srt.model_executor.model_runner", _serving.install_in_sglang)
