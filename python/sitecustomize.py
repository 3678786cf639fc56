"""Starts gputime's hooks, then gives way to the sitecustomize that would have run without it.

Every Python that the job starts runs this file, however old, so it keeps to the syntax of 2.7.
"""

import os
import sys

try:
    if sys.hexversion >= 0x03090000:
        __import__("_gputime_probe.startup").startup.start()
except Exception:
    pass  # The recorder reports a Python that has not checked in.

# Nested wrappers may come from several installations, and only the first one's hooks may run.
for entry in list(sys.path):
    if entry == os.path.dirname(__file__) or os.path.isdir(os.path.join(entry, "_gputime_probe")):
        sys.path.remove(entry)
        sys.path_importer_cache.pop(entry, None)

# The reference keeps Python 2 from clearing our globals. If there is no other sitecustomize, the
# ImportError is the one that `site` expects.
this_module = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
