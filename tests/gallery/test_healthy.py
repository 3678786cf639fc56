"""Cured twins and healthy jobs get no warning. Some twins stand beside their ailments."""

import pytest

from gallery import alarms, figures, notes

ON_THE_CPU, TWO_RANKS = 0, "two ranks"
TWINS = {
    "oom_capacity.py": 1,
    "oom_fragmentation.py": 1,
    "oom_leak.py": 1,
    "gpu_fault.py": 1,
    "gpu_leak.py": 1,
    "host_leak.py": ON_THE_CPU,
    "slow_transform.py": ON_THE_CPU,
    # On a loaded CPU these two would really wait, for their workers to get a core.
    "slow_storage.py": 1,
    "no_workers.py": 1,
    "straggler.py": TWO_RANKS,
    "chatty_rank.py": TWO_RANKS,
    "deadlock.py": TWO_RANKS,
    "unused_gpu.py": 2,
    "stray_tensor.py": 2,
    "cpu_by_accident.py": 1,
    "small_batch.py": 1,
    "small_kernels.py": 1,
    "slow_checkpoints.py": ON_THE_CPU,
    "recompiling.py": ON_THE_CPU,
    "short_batch.py": ON_THE_CPU,
    "leaky_server.py": 1,
}
SHAPES = {
    "warm-up": 1,
    "statistics-first": 1,
    "compilation": ON_THE_CPU,
    "evaluation": 1,
    "checkpoints": 1,
    "varying-length": 1,
    "accumulation": 1,
    "overlapped-loading": 1,
    "replay-buffer": 1,
    "two-seconds": 1,
    "not-training": 1,
    "two-ranks": TWO_RANKS,
}


def placed(gallery, place):
    if place == TWO_RANKS:
        return gallery.with_two_ranks()
    return gallery if place == ON_THE_CPU else gallery.with_gpus(place)


@pytest.mark.parametrize("program", TWINS)
def test_twin(gallery, program):
    placed(gallery, TWINS[program])
    if program == "unused_gpu.py":
        gallery.env["CUDA_VISIBLE_DEVICES"] = "0,1"
    assert not alarms(gallery.play(program, "--cured"))


@pytest.mark.parametrize("shape", SHAPES)
def test_shape(gallery, shape):
    run = placed(gallery, SHAPES[shape]).play("healthy.py", shape)
    assert not alarms(run)
    assert run.gpu["used_by_job"] == (SHAPES[shape] == 1)


def test_a_caught_oom_is_a_note(gallery):
    run = gallery.with_gpus().play("healthy.py", "batch-finder")
    assert not alarms(run)
    times = figures(notes(run)["oom-capacity"], "survived running out of memory on GPU 0 # times")
    assert times == len(run.summary["ooms"]) > 1
