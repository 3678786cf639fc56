"""Why it is slow."""

import pytest
from pytest import approx

from gallery import alarms, figures, verdict, written
from harness import phases_of

WAIT = "waits for data # % of each step (# of #)"


def true_utilization(gallery, finding, seconds):
    return gallery.sim.true_utilization(0, finding["time"], finding["time"] + seconds)


def test_a_costly_transform(gallery):
    finding = verdict(gallery.play("slow_transform.py"), "input-bound")
    assert figures(finding, "one loader worker is busy # % of the time, so the workers are") >= 70


def test_slow_storage(gallery):
    finding = verdict(gallery.play("slow_storage.py"), "input-bound")
    share, wait, step = figures(finding, WAIT)
    assert step == approx(8 * 0.08 / 2, rel=0.3)
    assert share == approx(100 * wait / step, abs=1.5)
    assert "2 loader workers are busy only" in finding["message"]
    assert "storage or the network" in finding["message"]


def test_no_workers(gallery):
    run = gallery.play("no_workers.py")
    finding = verdict(run, "input-bound")
    data = phases_of(run.summary)["data"]
    assert 8 * 0.015 <= figures(finding, WAIT)[1] == approx(data["total_s"] / 40, rel=0.2)
    assert "has no workers" in finding["message"]


def test_a_gpu_that_waits_for_storage_is_not_also_called_underused(gallery):
    finding = verdict(gallery.with_gpus().play("slow_storage.py"), "input-bound")
    seconds = 25 * figures(finding, WAIT)[2]
    busy = figures(finding, "the GPU is busy # % of the time")
    assert busy == approx(true_utilization(gallery, finding, seconds), abs=6)


def test_idle_workers_of_another_loader_do_not_suggest_storage(gallery):
    job = """
        from slow_transform import Texts
        from tiny import BATCH, Trainer
        from torch.utils.data import DataLoader

        validation = DataLoader(range(4), num_workers=3, persistent_workers=True)
        list(validation)
        trainer = Trainer()
        for tokens in DataLoader(Texts(), BATCH, num_workers=1):
            trainer.step(tokens)
    """
    finding = verdict(gallery.play(written(gallery, job)), "input-bound")
    assert "Some loader workers are always busy" in finding["message"]


def test_a_rank_with_a_slow_loader(gallery):
    finding = verdict(gallery.with_two_ranks().play("straggler.py"), "straggler")
    assert finding["rank"] == 1 and finding["message"].startswith("Rank 1 holds the others up")
    assert figures(finding, "waits # longer for data") == approx(0.15, rel=0.15)


def test_a_rank_with_extra_work(gallery):
    finding = verdict(gallery.with_two_ranks().play("chatty_rank.py"), "straggler")
    assert finding["rank"] == 0 and "data" not in finding["message"]
    assert figures(finding, "reaches backward # later") == approx(0.15, rel=0.2)


def test_a_straggler_whose_peers_wait_outside_backward(gallery):
    """As under NCCL: the peer's GPU spins, and its host waits at the next value that it reads."""
    job = """
        import time, gpusim, torch
        from tiny import RANK, Trainer, join_ranks, make_tokens
        from torch.utils.data import DataLoader

        class Shard:
            def __len__(self):
                return 40

            def __getitem__(self, index):
                time.sleep(0.6 * RANK)
                return make_tokens(1)[0]

        trainer = Trainer()
        join_ranks()
        gpusim.hold(RANK, 2**30)
        gpusim.load(RANK, [1, 0.1][RANK], 0.01)
        for tokens in DataLoader(Shard(), num_workers=4):
            trainer.step(tokens)
            torch.distributed.barrier()
    """
    gallery.simulate(2)
    gallery.extend_path()
    finding = verdict(gallery.with_two_ranks().play(written(gallery, job)), "straggler")
    assert finding["rank"] == 1


@pytest.mark.parametrize("arguments", [[], ["--cured"]])
def test_a_gpu_that_gets_hot(gallery, arguments):
    gallery.with_gpus(2)
    job = gallery.begin(*gallery.command("throttled.py", *arguments))
    gallery.await_steps(20)
    gallery.sim.set_gpu(0, throttle_reasons=0x40, temperature_c=93)
    run = gallery.outcome(job)
    if arguments:
        assert not alarms(run)
        return
    finding = verdict(run, "throttled")
    assert finding["gpu"] == 0 and "slowed by heat" in finding["message"]
    slow, full = figures(finding, "to # MHz from #.")
    assert slow < 0.9 * full
    assert figures(finding, "reached # C") == 93


def test_a_given_gpu_that_is_never_used(gallery):
    gallery.with_gpus(2).env["CUDA_VISIBLE_DEVICES"] = "0,1"
    finding = verdict(gallery.play("unused_gpu.py"), "idle-gpu")
    assert finding["gpu"] == 1 and "given to the job" in finding["message"]


def test_a_gpu_that_only_holds_a_stray_tensor(gallery):
    finding = verdict(gallery.with_gpus(2).play("stray_tensor.py"), "idle-gpu")
    assert finding["gpu"] == 0 and "holds some of the job's memory" in finding["message"]


def test_training_on_the_cpu_by_accident(gallery):
    run = gallery.with_gpus().play("cpu_by_accident.py")
    steps = figures(verdict(run, "idle-gpu"), "trained on the CPU: it took # steps")
    assert steps == run.summary["steps"]["count"]


def test_a_small_batch(gallery):
    finding = verdict(gallery.with_gpus().play("small_batch.py"), "low-utilization")
    busy, seconds = figures(finding, "GPU 0 was busy # % of the time during # of steps")
    assert busy == approx(true_utilization(gallery, finding, seconds), abs=2)


def test_small_kernels(gallery):
    finding = verdict(gallery.with_gpus().play("small_kernels.py"), "low-utilization")
    assert figures(finding, "only # % of the multiprocessors") < 20


def test_exposed_communication(gallery):
    gallery.with_two_ranks()
    ailing, cured = (
        gallery.play("eager_reduction.py", *words, options=["--profile"])
        for words in ([], ["--cured"])
    )
    assert figures(verdict(ailing, "exposed-communication"), "hides takes # %") >= 15
    assert cured.summary["profiles"] and not alarms(cured)
