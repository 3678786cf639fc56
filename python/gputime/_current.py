"""The run that this process belongs to, as its recorder tells it."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple

from . import _manual, _run
from ._program import Error

_checkin = import_module(".checkin", _manual.__package__)

# struct run_identity, in src/model/channel.h.
IDENTITY_OFFSET = 61440
IDENTITY_SIZE = 4096
ID_OFFSET = 2
PATH_OFFSET = 32

# A job can be quicker to start than its recorder.
PATIENCE = 10


class Identity(NamedTuple):
    id: str  # empty until the recorder has chosen a file
    path: str
    has_peers: bool

    @property
    def name(self) -> str:
        """What `gputime show` takes for the whole job, whatever the job has done to GPUTIME_DIR."""
        if not os.path.isfile(self.path):  # the job has deleted it, and it has moved to the store
            return self.id
        return os.path.join(os.path.dirname(self.path), self.id) if self.has_peers else self.path


def identity_in(channel: str) -> Identity | None:
    """None unless that channel's recorder is still there."""
    with suppress(OSError):
        if data := _checkin.read_head(channel, IDENTITY_OFFSET, IDENTITY_SIZE):
            run_id, path = (data[at:].partition(b"\0")[0] for at in (ID_OFFSET, PATH_OFFSET))
            return Identity(run_id.decode() if data[0] else "", os.fsdecode(path), bool(data[1]))
    return None


def own_identity() -> Identity | None:
    return next(filter(None, map(identity_in, _checkin.channel_paths())), None)


def current() -> _run.Run | None:
    """The run that this process belongs to, so far; None if nothing is recording it.

    Where recordings nest it is the innermost. Raises Error if the run has no recording to read.
    """
    deadline = time.monotonic() + PATIENCE
    while identity := own_identity():
        try:
            if not identity.id:
                raise Error("the recording is not written yet; its disk may be stalled")
            return _run.open(identity.name)
        except Error:
            has_no_file = identity.id and not os.path.isfile(identity.path)
            if has_no_file or time.monotonic() > deadline:
                raise
        time.sleep(0.01)
    return None
