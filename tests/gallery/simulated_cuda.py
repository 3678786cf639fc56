"""Runs an unchanged PyTorch program on the stand-ins: python -m simulated_cuda PROGRAM ...

Tensors for "cuda" become meta tensors, which have shapes and no values. Their storages come from a
caching allocator with segments, and each operation queues the time that its size implies on the
stand-in driver's GPU. As with CUDA, the host runs ahead until it copies or reads a value.
"""

import os
import runpy
import sys
import threading
import time
import weakref

import pynvml

import gpusim
import torchsim

# isort: split
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

MIB = 2**20
CONTEXT = 400 * MIB
# A slow GPU, since each operation costs the host far more here than a real launch does.
FLOPS, BANDWIDTH, SERIAL_ADDITION = 12e12, 1e12, 7e-7
THREADS, LONGEST_QUEUE = 2**16, 0.5
SCHEDULE = os.open(f"/proc/self/task/{os.getpid()}/schedstat", os.O_RDONLY)
aten = torch.ops.aten


def clock():
    """Stands still while the program waits for a core, so a loaded machine starves no GPU."""
    return time.monotonic() - int(os.pread(SCHEDULE, 99, 0).split()[1]) / 1e9


class Segment:
    """Only its unused bytes are counted, not where they lie."""

    def __init__(self, size):
        self.size = self.unused = size


class Gpu:
    def __init__(self, index):
        self.index, self.counters = index, torchsim.devices[index]
        self.handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        self.segments, self.is_open = [], False
        self.queue = (0.0, 0.0)  # all the work ever queued, and when it will be done
        self.wide_work = 0.0

    def open(self):
        if not self.is_open:
            self.is_open = True
            torch.cuda.init()
            gpusim.hold(self.index, CONTEXT)
            threading.Thread(target=self.show_load, daemon=True).start()

    def memory(self):
        self.open()
        memory = pynvml.nvmlDeviceGetMemoryInfo(self.handle)
        return memory.free, memory.total

    def reserve(self, change):
        self.counters.reserved.change(change)
        gpusim.hold(self.index, CONTEXT + self.counters.reserved.current)

    def empty_cache(self):
        is_expandable = "expandable_segments:True" in os.environ.get("PYTORCH_CUDA_ALLOC_CONF", "")
        for segment in self.segments:
            if is_expandable or segment.unused == segment.size:
                self.reserve(-segment.unused)
                segment.size, segment.unused = segment.size - segment.unused, 0

    def new_segment(self, size):
        if size > self.memory()[0]:
            self.empty_cache()
        free, total = self.memory()
        if size > free:
            for observer in torchsim.observers:
                observer(self.index, size, total, free)
            raise torch.cuda.OutOfMemoryError(f"CUDA out of memory: {size} bytes, {free} free")
        self.reserve(size)
        self.segments.append(Segment(size))
        return self.segments[-1]

    def allocate(self, storage):
        size = -(-storage.nbytes() // 512) * 512
        fitting = (each for each in self.segments if each.unused >= size)
        segment = min(fitting, key=lambda each: each.unused, default=None)
        segment = segment or self.new_segment(-(-size // (2 * MIB)) * 2 * MIB)
        self.take(segment, size)
        storage.gpu = self
        torchsim.add_to_history(storage, size, self.index)
        weakref.finalize(storage, self.take, segment, -size).atexit = False

    def take(self, segment, size):
        segment.unused -= size
        self.counters.allocated.change(size)

    def launch(self, seconds, width):
        self.wide_work += seconds * width
        work, done_at = self.queue
        self.queue = work + seconds, max(done_at, clock()) + seconds
        self.wait(LONGEST_QUEUE)

    def wait(self, until_left=0):
        if (left := self.queue[1] - clock() - until_left) > 0:
            time.sleep(left)

    def show_load(self):
        shown, then = 0, clock()
        while True:
            time.sleep(0.05)
            (work, done_at), now = self.queue, clock()
            if now - then < 0.03:
                continue
            done = work - max(done_at - now, 0)
            gpusim.load(self.index, min(max(done - shown, 0) / (now - then), 1), 0.01)
            sim.set_gpu(self.index, kernel_width=self.wide_work / work if work else 1)
            shown, then = done, now


def cost(operation, args, tensors):
    """The seconds, and the share of the multiprocessors."""
    if operation in (aten.mm.default, aten.addmm.default):
        return 2 * args[-2].numel() * args[-1].shape[1] / FLOPS, 1
    if operation is aten.cumsum.default:
        length = args[0].shape[args[1]]
        return length * SERIAL_ADDITION, min(args[0].numel() / length / THREADS, 1)
    return sum(tensor.nbytes for tensor in tensors) / BANDWIDTH, 1


def tensors_in(values):
    return [value for value in values if isinstance(value, torch.Tensor) and value.is_meta]


def run(operation, args, kwargs):
    return operation(*args, **kwargs)


def layout(tensor):
    return tensor.shape, tensor.stride(), tensor.dtype


layouts = {}


def shortcut(operation, args, kwargs):
    """PyTorch works out the shapes of meta tensors in Python, so remember them."""
    if operation.is_view or operation is aten._unsafe_view.default:
        return operation(*args)
    if operation._schema.is_mutable:
        return args[0]
    key = repr([operation, *(layout(x) if isinstance(x, torch.Tensor) else x for x in args)])
    if key not in layouts:
        result = operation(*args)
        layouts[key] = [layout(x) for x in (result if isinstance(result, tuple) else [result])]
    made = [torch.empty_strided(*each[:2], dtype=each[2], device="meta") for each in layouts[key]]
    return tuple(made) if len(made) > 1 else made[0]


class Placement(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.Tensor.to:
            args = [self.redirected(each) for each in args]
        if "device" in kwargs:
            kwargs["device"] = self.redirected(kwargs["device"])
        return function(*args, **kwargs)

    def redirected(self, device):
        if not isinstance(device, str | torch.device) or torch.device(device).type != "cuda":
            return device
        Execution.gpu = gpus[torch.device(device).index or 0]
        return torch.device("meta")


class Execution(TorchDispatchMode):
    gpu = None  # of the last operation, or the last device named

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # nothing is compiled here, and the guard against it is slow

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, inputs = kwargs or {}, tensors_in(args)
        gpu = Execution.gpu = inputs[0].untyped_storage().gpu if inputs else Execution.gpu
        is_copy = operation is aten._to_copy.default and "device" in kwargs
        if inputs and operation is aten._local_scalar_dense.default:
            gpu.wait()
            return 0.0
        if inputs and is_copy and kwargs["device"].type == "cpu":
            gpu.wait()
            return torch.zeros(args[0].shape, dtype=args[0].dtype)
        if operation is aten.embedding.default and inputs:
            self.check_indices(gpu, *args[:2])

        result = (shortcut if inputs and not kwargs else run)(operation, args, kwargs)
        outputs = tensors_in(result if isinstance(result, tuple | list) else [result])
        for storage in (output.untyped_storage() for output in outputs):
            if not hasattr(storage, "gpu"):
                gpu.allocate(storage)
        if outputs and is_copy and not inputs:
            gpu.wait()
            result.untyped_storage().source = args[0] if args[0].dtype == torch.int64 else None
        elif outputs and not operation.is_view:
            gpu.launch(*cost(operation, args, inputs + outputs))
        return result

    def check_indices(self, gpu, table, indices):
        if indices.untyped_storage().source.max() >= len(table):
            sim.xid(gpu.index, 43)
            raise RuntimeError("CUDA error: device-side assert triggered")


def place_of(storage):
    return (
        torch.device("cuda", storage.gpu.index) if hasattr(storage, "gpu") else real_place(storage)
    )


sim = gpusim.Sim.connect()
pynvml.nvmlInit()
gpus = [Gpu(index) for index in range(len(torchsim.devices))]
real_place = torch.UntypedStorage.device.__get__
torch.UntypedStorage.device = property(place_of)
vars(torch.cuda).update(
    is_available=lambda: True,
    manual_seed_all=lambda seed: None,
    mem_get_info=lambda device: gpus[device.index].memory(),
)
run_thread = threading.Thread.run


def run_with_modes(thread):
    """PyTorch keeps its modes for each thread."""
    with Placement(), Execution():
        run_thread(thread)


threading.Thread.run = run_with_modes
del sys.argv[0]
sys.path.insert(0, os.path.dirname(sys.argv[0]))
with Placement(), Execution():
    runpy.run_path(sys.argv[0], run_name="__main__")
