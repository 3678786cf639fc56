"""Time that went to something else than training."""

from pytest import approx

from gallery import alarms, figures, line_of, notes, verdict, written


def test_slow_start(gallery):
    run = gallery.with_gpus().play("slow_start.py")
    (finding,) = [each for each in run.summary["findings"] if each["id"] == "slow-start"]
    startup = run.summary["loop"]["startup_s"]
    assert startup > 31
    assert finding["severity"] == ("warning" if startup >= 60 else "note")
    share = 100 * startup / run.summary["duration_s"]
    assert figures(finding, "which is # % of the run") == approx(share, abs=1)
    assert "first used a GPU" in finding["message"]


def test_a_quick_start(gallery):
    run = gallery.play("slow_start.py", "--cured")
    # On a loaded machine PyTorch's import alone may be a slow start.
    assert ("slow-start" in notes(run)) <= (run.summary["loop"]["startup_s"] >= 30)
    assert not alarms(run)


def test_slow_checkpoints(gallery):
    run = gallery.play("slow_checkpoints.py")
    finding = verdict(run, "slow-checkpoints")
    total, count, each = (
        figures(finding, "stop the training for # in all"),
        *figures(finding, ": # saves of # each"),
    )
    assert total == approx(run.summary["loop"]["checkpoints_s"], abs=0.06)
    assert total == approx(count * each, rel=0.05) and each >= 0.5


def test_files_before_and_after_the_training_are_no_slow_checkpoints(gallery):
    code = """
        import time, torch

        class Slow:
            def __reduce__(self):
                time.sleep(0.12)
                return int, ()

        model = torch.nn.Linear(4, 4)
        optimizer = torch.optim.SGD(model.parameters())
        for _ in range(12):
            torch.save(Slow(), "features.pt")
        for _ in range(50):
            model(torch.ones(2, 4)).sum().backward()
            optimizer.step()
            time.sleep(0.01)
        for _ in range(12):
            torch.save(Slow(), "predictions.pt")
    """
    run = gallery.play(written(gallery, code))
    assert run.summary["loop"]["checkpoints_s"] > 2
    assert not alarms(run)


def test_ranks_that_wait_for_an_evaluation_do_not_lower_the_throughput(gallery):
    code = """
        import time, torch
        from torch import distributed
        distributed.init_process_group("gloo")
        inner = torch.nn.Linear(4, 4)
        inner.register_forward_hook(lambda *_: time.sleep(0.02))
        model = torch.nn.parallel.DistributedDataParallel(inner)
        optimizer, spent = torch.optim.SGD(model.parameters()), 0
        for _ in range(3):
            began = time.monotonic()
            for _ in range(20):
                model.train()(torch.ones(8, 4)).sum().backward()
                optimizer.step()
            spent += time.monotonic() - began
            with torch.no_grad():
                for _ in range(40 * distributed.get_rank()):
                    inner.eval()(torch.ones(8, 4))
            distributed.barrier()
        if distributed.get_rank() == 1:
            print(2 * 60 * 8 / spent)
        distributed.destroy_process_group()
    """
    run = gallery.with_two_ranks().play(written(gallery, code))
    assert run.summary["steps"]["samples_per_s"] == approx(float(run.stdout), rel=0.1)
    assert run.summary["loop"]["evaluation_s"] > 2


def test_recompiling(gallery):
    run = gallery.play("recompiling.py")
    finding = verdict(run, "recompiling")
    line = line_of("recompiling.py", "@torch.compile")
    assert f"compiled {line} (scored) 8 times, and then gave up" in finding["message"]
    guarded = line_of("recompiling.py", "return {label")
    assert f"at {guarded} (in scored): label == 'loss 7'." in finding["message"]
    assert run.summary["loop"]["compilation_s"] > 0.1
