"""What has been released keeps its name."""

import warnings

from public_names import PINNED, pinned_names, present_names


def test_no_public_name_is_removed_or_renamed(machine):
    present, pinned = present_names(machine), pinned_names()
    assert sorted(pinned - present) == [], "these were released, and users rely on them"
    if added := sorted(present - pinned):
        warnings.warn(f"`make pin-names` adds to {PINNED.name} for good: {added}", stacklevel=1)
