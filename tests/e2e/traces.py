"""Writes traces as torch.profiler does, from a model of a host and a GPU, in microseconds."""

import json
from contextlib import contextmanager

ADD = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, "
    "std::array<char*, 3ul> >(int, at::native::CUDAFunctor_add<float>, std::array<char*, 3ul>)"
)
TENSOR_GEMM = "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_execute_kernel"
PLAIN_GEMM = "ampere_sgemm_128x64_nn"
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
LAUNCH = 5
EPOCH = 1_712_195_495_000_000


class Trace:
    def __init__(self, rank=0):
        self.rank, self.events, self.now, self.thread = rank, [], 0, 100
        self.free_at = {}  # by stream

    def add(self, category, name, start, end, thread, **arguments):
        times = {"ts": EPOCH + start, "dur": end - start}
        where = {"pid": 0, "tid": thread}
        self.events.append({"ph": "X", "cat": category, "name": name, **where, **times})
        self.events[-1]["args"] = arguments

    @contextmanager
    def within(self, name, category="cpu_op", **arguments):
        start = self.now
        yield
        self.add(category, name, start, self.now, self.thread, **arguments)

    def steps(self, count=4):
        for number in range(count):
            with self.within(f"ProfilerStep#{number + 5}", "user_annotation"):
                yield number

    def launch(self, name, time, stream=7, after=0, category="kernel", **arguments):
        number = len(self.events) + 1
        call = "cudaLaunchKernel" if category == "kernel" else "cudaMemcpyAsync"
        with self.within(call, "cuda_runtime", correlation=number):
            self.now += LAUNCH
        start = max(self.now, self.free_at.get(stream, 0), after)
        self.free_at[stream] = start + time
        self.add(category, name, start, start + time, stream, correlation=number, **arguments)

    def synchronize(self, stream=7):
        with self.within("cudaStreamSynchronize", "cuda_runtime"):
            self.now = max(self.now + 1, self.free_at[stream])

    def text(self):
        gpu = {"id": 0, "name": "NVIDIA H100", "computeMajor": 9, "warpSize": 32}
        head = {"deviceProperties": [gpu], "distributedInfo": {"rank": self.rank}}
        return json.dumps({**head, "traceEvents": self.events})


def launch_bound(is_cured):
    trace = Trace()
    for _ in trace.steps():
        for _ in range(50):
            trace.now += 35
            trace.launch(ADD, 200 if is_cured else 10)
    return trace


def sync_bound(is_cured):
    trace = Trace()
    for _ in trace.steps():
        for _ in range(24):
            trace.launch(TENSOR_GEMM, 300)
            if not is_cured:
                with (
                    trace.within("train.py(52): check", "python_function"),
                    trace.within("torch/_tensor.py(9): f", "python_function"),
                    trace.within("aten::item"),
                ):
                    trace.synchronize()
            trace.now += 95
    return trace


def slow_copies(is_cured):
    trace = Trace()
    for _ in trace.steps():
        kind, stream = ("Pinned", 9) if is_cured else ("Pageable", 7)
        with trace.within("aten::to"):
            name = f"Memcpy HtoD ({kind} -> Device)"
            trace.launch(name, 4000, stream, category="gpu_memcpy", bytes=2**25)
        for _ in range(20):
            trace.launch(TENSOR_GEMM, 800)
    return trace


def full_precision(is_cured):
    trace = Trace()
    for _ in trace.steps():
        for _ in range(10):
            with trace.within("aten::mm", **{"Input Dims": [[1000, 2000], [2000, 500]]}):
                trace.launch(TENSOR_GEMM if is_cured else PLAIN_GEMM, 100)
            trace.launch(ADD, 100)
    return trace


def exposed_communication(is_cured, rank=0, lateness=(0, 0)):
    """Each rank has so much more to compute before the collective."""
    trace = Trace(rank)
    for _ in trace.steps():
        for _ in range(10):
            trace.launch(
                TENSOR_GEMM,
                600 + lateness[rank] // 10,
                after=trace.free_at.get(9, 0) * (not is_cured),
            )
        trace.launch(ALL_REDUCE, 2000 + max(lateness) - lateness[rank], 9, trace.free_at[7])
    return trace


AILMENTS = {
    "launch-bound": launch_bound,
    "sync-bound": sync_bound,
    "slow-copies": slow_copies,
    "full-precision": full_precision,
    "exposed-communication": exposed_communication,
}
