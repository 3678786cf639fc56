"""`import` on traces with planted faults, and on the real ones in GPUTIME_TRACES."""

import codecs
import gzip
import json
import os
import re
from pathlib import Path

import pytest
from pytest import approx

import traces
from hooked import by_name
from traces import ADD, AILMENTS, TENSOR_GEMM, Trace


def imported(machine, *files, name="run.gputime"):
    """Each is a path, a trace or a file's bytes."""
    paths = []
    for file in files:
        paths.append(machine.directory / f"{name}.{len(paths)}.json")
        if isinstance(file, Path):
            paths[-1] = file
        else:
            paths[-1].write_bytes(file.text().encode() if isinstance(file, Trace) else file)
    result = machine.call("import", *paths, "-o", name)
    assert result.returncode == 0, result.stderr
    return machine.json("show", name) | {"printed": " ".join(result.stderr.split())}


def messages(summary):
    return {each["id"]: each["message"] for each in summary["findings"]}


def idle(profile):
    return {each["cause"]: each["total_s"] * 1e6 for each in profile["idle"] if each["total_s"]}


@pytest.mark.parametrize(
    ("finding", "words"),
    [
        ("launch-bound", "idles 75 % of each step, because the host cannot launch its kernels"),
        (
            "sync-bound",
            "idles 25 % of each step, because check() of train.py waits for it 24 times",
        ),
        ("slow-copies", "take 20 % of each step"),
        ("full-precision", "float32 takes 50 % of each step"),
        ("exposed-communication", "hides takes 25 % of each step (2.0 ms of 8.0 ms)"),
    ],
)
def test_a_planted_fault_gets_its_finding_and_the_cured_twin_none(machine, finding, words):
    summary = imported(machine, AILMENTS[finding](False))
    assert list(messages(summary)) == [finding]
    assert words in messages(summary)[finding] and words in summary["printed"]
    assert machine.call("show", "run.gputime", "--fail-if", finding).returncode == 3
    assert messages(imported(machine, AILMENTS[finding](True))) == {}
    assert machine.call("show", "run.gputime", "--fail-if", finding).returncode == 0


def test_a_gate_on_a_finding_fails_without_a_profile(machine):
    machine.run("true")
    result = machine.call("show", "--fail-if", "sync-bound")
    assert result.returncode == 3 and "the run was not profiled" in result.stderr


def test_each_gap_has_its_cause(machine):
    trace = Trace()
    trace.launch(ADD, 100)
    trace.now = 105
    with trace.within(
        "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", "user_annotation"
    ):
        trace.now += 3000
    trace.launch(ADD, 400)  # after 5 us of launching
    trace.synchronize()
    trace.now += 9995  # of which the wait explains only the 400 that it took
    trace.launch(ADD, 10)
    trace.launch(ADD, 10, after=trace.now + 30)  # it was queued in time, and idles for 20
    (profile,) = imported(machine, trace)["profiles"]
    assert idle(profile) == approx({"data": 3000, "launch": 5, "sync": 400, "other": 9600 + 20})
    assert profile["span_s"] - profile["busy_s"] == approx(13025e-6)
    assert (profile["steps"], profile["idle_for_host_s"]) == (None, approx(13005e-6))


def test_another_threads_waiting_and_loading_explain_nothing(machine):
    trace = Trace()
    trace.launch(ADD, 1000)
    trace.thread = 200
    trace.synchronize()
    with trace.within("enumerate(DataLoader)#", "user_annotation"):
        trace.now += 495
    trace.thread = 100
    trace.launch(ADD, 10)
    (profile,) = imported(machine, trace)["profiles"]
    assert (idle(profile), profile["syncs"]) == (approx({"launch": 500}), [])


def test_a_kernel_has_the_phase_of_its_launch_and_streams_are_merged(machine):
    trace = Trace()
    with trace.within("aten::linear", **{"Sequence number": 1}):
        trace.launch(TENSOR_GEMM, 1000)
    node = "autograd::engine::evaluate_function: ConvolutionBackward0"
    with trace.within(node), trace.within("aten::convolution_backward"):
        trace.launch(TENSOR_GEMM, 300, stream=8)
    with trace.within("Optimizer.step#SGD.step", "user_annotation"):
        trace.launch(ADD, 50)
    (profile,) = imported(machine, trace)["profiles"]
    assert profile["busy_s"] == profile["span_s"] == approx(1050e-6)
    for key, names in [
        ("phases", ["forward", "backward", "optimizer"]),
        ("categories", ["matmul", "convolution", "optimizer"]),
    ]:
        assert [(each["name"], each["total_s"]) for each in profile[key]] == list(
            zip(names, [1e-3, 3e-4, 5e-5], strict=True)
        )
    assert profile["kernels"][1]["name"] == "vectorized_elementwise_kernel<CUDAFunctor_add>"


def test_inductors_kernels_and_half_precision(machine):
    trace = Trace()
    kernels = {
        "triton_poi_fused_convolution_relu_3": "elementwise",
        "triton_per_fused__scaled_dot_product_flash_attention_1": "reduction",
        "triton_tem_fused_mm_0": "matmul",
        "volta_fp16_sgemm_fp16_128x64_nn": "matmul",
    }
    for name in kernels:
        with trace.within(name):
            trace.launch(name, 100)
    (profile,) = imported(machine, trace)["profiles"]
    assert {each["name"]: each["category"] for each in profile["kernels"]} == kernels
    assert profile["off_tensor_cores_s"] == 0


def test_syncs_copies_and_flops(machine):
    (sync,) = imported(machine, traces.sync_bound(False))["profiles"][0]["syncs"]
    keys = ("file", "line", "is_line_exact", "call", "operator", "count")
    assert [sync[key] for key in keys] == [
        "train.py",
        52,
        False,
        "cudaStreamSynchronize",
        "aten::item",
        96,
    ]
    (copy,) = imported(machine, traces.slow_copies(False))["profiles"][0]["pageable_copies"]
    assert (copy["count"], copy["bytes"], copy["total_s"]) == (4, 2**27, 0.016)
    categories = by_name(
        imported(machine, traces.full_precision(True))["profiles"][0]["categories"]
    )
    assert (categories["matmul"]["tflops"], categories["elementwise"]["tflops"]) == (20, None)


def test_who_waits_for_whom(machine):
    ranks = [traces.exposed_communication(False, rank, (0, 8000)) for rank in (1, 0)]
    summary = imported(machine, *ranks)
    waits = [
        (each["rank"], each["waiting_for_ranks_s"], each["waits_for_rank"])
        for each in summary["profiles"]
    ]
    assert waits == [(0, 0.032, 1), (1, 0, None)]
    assert list(messages(summary)) == ["straggler"]
    assert re.match(r"Rank 1 holds .* wait 50 % of each step", messages(summary)["straggler"])


@pytest.mark.parametrize(("untraced_us", "share"), [(2000, 75), (1000, 50), (520, None)])
def test_gaps_are_judged_against_untraced_steps(machine, untraced_us, share):
    facts = {"gputime": {"untraced_step_ns": untraced_us * 1000}}
    text = json.dumps(facts | json.loads(traces.launch_bound(False).text()))
    found = messages(imported(machine, text.encode())).get("launch-bound")
    assert (found and int(re.search(r"idles (\d+) %", found)[1])) == share


def test_step_marks_that_have_shrunk_to_their_ends_still_count(machine):
    trace = traces.launch_bound(False)
    for event in trace.events:
        if event["name"].startswith("ProfilerStep"):
            event.update(ts=event["ts"] + event["dur"], dur=1)
    assert imported(machine, trace)["profiles"][0]["steps"] == 4


def test_each_gpu_of_a_process_has_a_profile(machine):
    trace = Trace()
    trace.launch(ADD, 100, device=0)
    trace.launch(ADD, 300, stream=8, device=1)
    found = [
        (each["device_index"], each["busy_s"]) for each in imported(machine, trace)["profiles"]
    ]
    assert found == [(0, 1e-4), (1, 3e-4)]


CLEAN = traces.sync_bound(False).text().encode()
SAVED = {
    "gzip": gzip.compress(CLEAN),
    "two members": gzip.compress(CLEAN[:999]) + gzip.compress(CLEAN[999:]),
    "mark and CRLF": codecs.BOM_UTF8
    + json.dumps(json.loads(CLEAN), indent=2).replace("\n", "\r\n").encode(),
    "sorted keys": json.dumps(json.loads(CLEAN), sort_keys=True).encode(),
    "Kineto's mistakes": CLEAN.replace(
        b'"args": {}', b'"args": {"a": inf, "b": , "c": "C:\\Users"}'
    ),
    "PyTorch 1": CLEAN.replace(b'"kernel"', b'"Kernel"').replace(b'"cuda_runtime"', b'"Runtime"'),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_trace_as_it_is_saved_gives_the_same(machine, form):
    assert imported(machine, SAVED[form])["profiles"] == imported(machine, CLEAN)["profiles"]


def test_from_a_pipe(machine):
    result = machine.call("import", "-", "-o", "a.gputime", input=SAVED["gzip"], text=False)
    assert result.returncode == 0
    assert machine.json("show", "a.gputime")["profiles"][0]["kernel_count"] == 96


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ([CLEAN[:5000]], "cut off after 5000 bytes"),
        ([SAVED["gzip"][:-4]], "gzip data is cut off"),
        ([SAVED["gzip"][:-8] + bytes(8)], "gzip data is damaged"),
        ([b'{"traceEvents": ' + b"[" * 10**6], "nested more than 32 levels"),
        ([b'{"name": "model"}'], "JSON without traceEvents"),
        (
            [b'{"traceEvents": [{"cat": "v8", "ph": "X", "ts": 1, "dur": 1}]}'],
            "neither kernels nor",
        ),
        ([CLEAN + CLEAN], "one trace in each file"),
        ([CLEAN, CLEAN], "of rank 0, like 0.json"),
        (
            [
                CLEAN.replace(b'"rank": 0', b'"rank": %d, "world_size": %d' % (n - 1, n))
                for n in (1, 2)
            ],
            "its job has 2 ranks",
        ),
        ([CLEAN, b"timestamp, index\n"], "import each log by itself"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause_and_leaves_nothing(machine, files, words):
    for number, file in enumerate(files):
        (machine.directory / f"{number}.json").write_bytes(file)
    result = machine.call(
        "import", *(f"{each}.json" for each in range(len(files))), "-o", "a.gputime"
    )
    assert result.returncode == 1 and words in result.stderr
    assert not (machine.directory / "a.gputime").exists()


def test_compare_shows_what_changed_and_gates_on_it(machine):
    imported(machine, traces.launch_bound(False), name="a.gputime")
    imported(machine, traces.launch_bound(True), name="b.gputime")
    both = ("compare", "a.gputime", "b.gputime")
    text = " ".join(machine.call(*both).stdout.split())
    assert "categories, a step elementwise 500 us 10 ms 20x" in text
    assert "kernels that changed most, a step vectorized_elementwise_kernel<" in text
    for gate, status in [
        ("profiles.categories[elementwise].per_step_s>+5%", 3),
        ("profiles.kernel_count>+0", 0),
        ("profiles.idle[cause=launch].step_percent>20", 0),
        ("profiles.syncs.count>0", 0),
    ]:
        assert machine.call(*both, "--fail-if", gate).returncode == status, gate


def test_the_report_has_a_timeline_and_the_kernels_as_text(machine, open_page):
    ranks = [traces.exposed_communication(False, rank) for rank in (0, 1)]
    ranks[1].launch('\x1b[2J"&amp;', 90_000)
    assert "\x1b" not in imported(machine, ranks[1])["printed"]
    imported(machine, *ranks)
    machine.call("report", "run.gputime", "-o", "report.html")
    page = open_page((machine.directory / "report.html").as_uri())
    step = page.get_by_label("One traced step")
    assert step.locator(".streams > span").all_text_contents()[:3] == [
        "stream 7",
        "stream 9",
        "idle for",
    ]
    whole = step.locator(".cells").first.bounding_box()["width"]
    widths = [
        step.get_by_title(name).bounding_box()["width"] / whole
        for name in ("matmul", "communication")
    ]
    assert widths == approx([0.75, 0.25], abs=0.01)
    assert "ncclDevKernel_AllReduce_Sum_f32_RING_LL" in page.get_by_label("Kernels").inner_text()
    page.get_by_role("button", name="Rank 1").click()
    assert '"&amp;' in page.get_by_label("Kernels").inner_text()


@pytest.fixture
def real():
    if not os.environ.get("GPUTIME_TRACES"):
        pytest.skip("needs HolisticTraceAnalysis's traces in GPUTIME_TRACES")
    return Path(os.environ["GPUTIME_TRACES"])


@pytest.mark.parametrize(
    ("name", "kernels", "span", "busy", "findings"),
    [
        ("two-ranks-0", 1154, 1.222847, 0.547656, ["exposed-communication"]),
        ("two-ranks-1", 1104, 1.231186, 0.580050, ["exposed-communication"]),
        ("a100-allreduce", 2700, 0.660551, 0.157500, ["launch-bound"]),
        ("v100-busy", 4350, 0.480029, 0.472454, ["full-precision"]),
        (
            "v100-large",
            19370,
            1.732965,
            1.000613,
            ["launch-bound", "exposed-communication", "full-precision"],
        ),
        ("a100-alexnet-syncs", 79, 12.920244, 0.066141, []),
        ("a100-three-streams", 3, 0.019506, 0.000372, []),
        ("mi250-toy", 14, 0.008912, 0.000149, []),
    ],
)
def test_real_traces(machine, real, name, kernels, span, busy, findings):
    summary = imported(machine, real / f"{name}.json.gz")
    (profile,) = summary["profiles"]
    assert profile["kernel_count"] == sum(each["count"] for each in profile["kernels"]) == kernels
    assert (profile["span_s"], profile["busy_s"]) == approx((span, busy), rel=1e-3, abs=5e-7)
    assert sum(idle(profile).values()) / 1e6 == approx(profile["span_s"] - profile["busy_s"])
    assert list(messages(summary)) == findings


def test_real_ranks_copies_and_operators(machine, real):
    summary = imported(machine, *sorted(real.glob("two-ranks-*")))
    assert by_name(summary["profiles"][0]["categories"])["communication"]["total_s"] == 0.396199
    kernels = by_name(summary["profiles"][0]["kernels"])
    assert kernels["split_embedding_codegen_forward_unweighted_kernel"]["category"] == "other"
    assert list(messages(summary)) == ["exposed-communication"]  # they wait for each other in turn
    (profile,) = imported(machine, real / "a100-alexnet-syncs.json.gz")["profiles"]
    assert [each["count"] for each in profile["pageable_copies"]] == [16]
    assert [each["count"] for each in profile["syncs"] if each["operator"] == "aten::to"] == [16]
    (profile,) = imported(machine, real / "cpu-only.json.gz")["profiles"]
    assert (profile["device"], profile["kernel_count"], profile["rank"]) == ("cpu", 0, 34)
    assert (profile["kernels"][0]["name"], profile["kernels"][0]["count"]) == (
        "gloo:all_reduce",
        10,
    )
