"""Time that went to something else than training."""

from pytest import approx

from gallery import alarms, figures, line_of, notes, verdict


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


def test_recompiling(gallery):
    run = gallery.play("recompiling.py")
    finding = verdict(run, "recompiling")
    line = line_of("recompiling.py", "@torch.compile")
    assert f"compiled {line} (scored) 8 times, and then gave up" in finding["message"]
    guarded = line_of("recompiling.py", "return {label")
    assert f"at {guarded} (in scored): label == 'loss 7'." in finding["message"]
    assert run.summary["loop"]["compilation_s"] > 0.1
