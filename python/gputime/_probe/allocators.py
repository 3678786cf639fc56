"""The interface of a framework's allocator, and what its readings prove about one device."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from . import library, progress
from .earlier_peaks import EarlierPeaks
from .library import UNKNOWN

# What an allocator says at one moment: allocated bytes, their peak counter, reserved bytes, their
# peak counter, and the retries so far.
Reading = tuple[int, int, int, int, int]


class Split(NamedTuple):
    """What the bytes of a peak were used for."""

    parameters: int = UNKNOWN
    gradients: int = UNKNOWN
    optimizer_state: int = UNKNOWN
    is_estimate: bool = False


class Allocator:
    """A framework's allocator. No method may initialise or synchronise a device."""

    framework: str
    version: str
    backend = ""
    sees_resets = False  # if not, the job may have wiped a peak from the counters
    earlier_peaks: EarlierPeaks | None = None  # from the first restart_peaks()

    def devices(self) -> Iterable[int]:
        """Those that may be read now, in use or not."""
        raise NotImplementedError

    def read(self, device: int) -> Reading | None:
        raise NotImplementedError

    def statistics(self) -> Callable[[int], object] | None:
        """What read() comes down to, if that is one call for a dictionary like PyTorch's."""
        return None

    def forbids_reading(self) -> Callable[[], object]:
        """A function that is true while statistics() must not be called."""
        return bool

    def restart_peaks(self, device: int) -> None:
        """Resets the peak counters, if it can do so without the job's readings changing."""

    def uuid(self, device: int) -> str:
        return ""

    def split(self, device: int, peak: int, allocated: int) -> Split:
        return Split()

    def begin_recording(self) -> None:
        pass

    def end_recording(self) -> None:
        pass

    def wants_polling(self) -> bool:
        """Whether polling.py, once started for it, is to go on."""
        return True

    def poll(self) -> bool:
        """Called once a second, on that thread. True to have the allocators read."""
        return True

    def examine(self, error: BaseException) -> None:
        """Looks at an exception of the job's, which may say that memory ran out."""

    def report_counted_errors(self, are_old: bool) -> None:
        """Sends the errors that only its statistics show. Old ones came before the recording."""


class DeviceMemory:
    """Gathers the readings of one device into messages: their range, and each new peak."""

    def __init__(self, allocator: Allocator, device: int) -> None:
        self.allocator = allocator
        self.device = device
        self.uuid = allocator.uuid(device).encode()[:47]
        self.reading: Reading = (0, 0, 0, 0, 0)
        self.peak = UNKNOWN  # of this recording
        self.retries = 0
        self.is_sent = True
        self.is_baseline = False
        self.allocated_low = self.allocated_high = self.allocated_at_most = UNKNOWN
        self.reserved_low = self.reserved_high = self.reserved_at_most = UNKNOWN

    def start_from(self, reading: Reading) -> None:
        """What the counters hold now was reached before the recording."""
        self.reading = reading
        self.peak = UNKNOWN
        self.retries = 0
        self.is_sent = self.is_baseline = True

    def note(self, reading: Reading, knows_when: bool = True, follows_gap: bool = False) -> None:
        """A new peak gets the present phase and step, unless its time is unknown. That is so also
        after a gap, in which phases went unread."""
        allocated, counter, reserved, reserved_counter, retries = reading
        _, last_counter, _, last_reserved_counter, last_retries = self.reading
        self.reading = reading
        # A counter that has moved, even down after a reset, was reached since the last reading.
        high = allocated if counter == last_counter else counter
        reserved_high = reserved if reserved_counter == last_reserved_counter else reserved_counter
        if retries != last_retries:
            self.retries += retries - last_retries if retries > last_retries else retries

        if self.is_sent:
            self.is_sent = False
            self.allocated_low, self.reserved_low = allocated, reserved
            self.allocated_high = self.allocated_at_most = UNKNOWN
            self.reserved_high = self.reserved_at_most = UNKNOWN
        # Not min() and max(): this may run eight times a step, and they take three times as long.
        if allocated < self.allocated_low:
            self.allocated_low = allocated
        if high > self.allocated_high:
            self.allocated_high = high
        if counter > self.allocated_at_most:
            self.allocated_at_most = counter
        if reserved < self.reserved_low:
            self.reserved_low = reserved
        if reserved_high > self.reserved_high:
            self.reserved_high = reserved_high
        if reserved_counter > self.reserved_at_most:
            self.reserved_at_most = reserved_counter

        if high > self.peak:
            self.peak = high
            split = self.allocator.split(self.device, high, allocated)
            if follows_gap and allocated < high:  # gradients come and go within each step
                split = split._replace(gradients=UNKNOWN)
            if knows_when and not follows_gap:
                self.send(0, progress.current_phase(), library.current_step(), split)
            else:
                self.send(0, b"", UNKNOWN, split)

    def send(
        self, flags: int = 0, phase: bytes = b"", step: int = UNKNOWN, split: Split | None = None
    ) -> None:
        allocator, split = self.allocator, split or Split()
        if self.is_sent:  # nothing new, but the last reading still holds
            allocated, self.allocated_at_most, reserved, self.reserved_at_most, _ = self.reading
            self.allocated_low = self.allocated_high = allocated
            self.reserved_low = self.reserved_high = reserved
        if self.is_baseline:
            self.is_baseline = False
            flags |= library.ALLOCATOR_IS_BASELINE
        message = library.AllocatorMessage(
            device=self.device,
            flags=flags | (library.ALLOCATOR_SPLIT_IS_ESTIMATE if split.is_estimate else 0),
            allocated_low=self.allocated_low,
            allocated_high=self.allocated_high,
            allocated_at_most=self.allocated_at_most,
            reserved_low=self.reserved_low,
            reserved_high=self.reserved_high,
            reserved_at_most=self.reserved_at_most,
            retries=UNKNOWN if self.reading[4] == UNKNOWN else self.retries,
            step=step,
            parameters=split.parameters,
            gradients=split.gradients,
            optimizer_state=split.optimizer_state,
            framework=f"{allocator.framework} {allocator.version}".encode()[:47],
            backend=allocator.backend.encode()[:23],
            gpu_uuid=self.uuid,
            phase=phase,
        )
        self.retries = 0
        self.is_sent = True
        library.send_allocator(message)
