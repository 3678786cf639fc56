"""What `show` says of a real run's damaged file. The C tests do the same for the rows alone."""

import json
import random

from harness import GIB
from trial import STATUS, Job

LEVELS = (2, 7, 3)


def record(machine):
    machine.simulate(2)
    job = Job(machine).train((0, 1))
    for gigabytes in LEVELS[1:]:
        job.settle()
        job.hold(0, gigabytes)
    job.settle()
    summary = job.finish()
    (path,) = machine.store.iterdir()
    return path.read_bytes(), summary


def assert_nothing_is_wrong(shown, whole):
    """A peak may be that of a part, but then the summary must not pass for the whole run's."""
    assert shown["damaged"] or not shown["complete"]
    assert shown["exit_code"] in (None, STATUS)
    assert shown["id"] in (None, whole["id"])
    assert (shown["duration_s"] or 0) <= whole["duration_s"] + 0.001
    assert (shown["steps"]["count"] or 0) <= whole["steps"]["count"]
    assert shown["findings"] == []
    for gpu in shown["gpus"]:
        truths = [truth for truth in whole["gpus"] if gpu["index"] in (None, truth["index"])]
        assert gpu["uuid"] in (None, *(truth["uuid"] for truth in truths))
        assert gpu["peak_memory_bytes"] in (None, 0, *(level * GIB for level in LEVELS))
        assert (gpu["energy_j"] or 0) <= max(truth["energy_j"] for truth in truths) * 1.1
        assert (gpu["utilization_mean_percent"] or 0) <= 62


def test_cuts_and_flipped_bytes(machine, each, request, is_soak):
    def trial(site, at, mask):
        rest = b"" if mask is None else bytes([data[at] ^ mask]) + data[at + 1 :]
        (site.directory / "r.gputime").write_bytes(data[:at] + rest)
        result = site.call("show", "r.gputime", "--json")
        if result.returncode == 0:
            assert_nothing_is_wrong(json.loads(result.stdout), whole)
        else:
            assert (result.returncode, "r.gputime" in result.stderr) == (1, True)
            assert at < end_of_run_record, result.stderr

    data, whole = record(machine)
    end_of_run_record = data.index(b"Simulated")
    chance = random.Random(request.config.getoption("--seed"))
    places = range(len(data)) if is_soak else chance.sample(range(len(data)), 60)
    each(trial, [(at, mask) for at in places for mask in (None, chance.randrange(1, 256))], 2)
    print(f"{2 * len(places)} cuts and flips of {len(data)} bytes")
