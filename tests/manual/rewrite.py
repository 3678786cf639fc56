"""`make manual`: runs the guide's examples, and writes their output into the pages.

With arguments, it runs only the guide's pages that have those names.
"""

import os
import sys
import tempfile
from pathlib import Path

from manual_pages import GUIDE, README, blocks_of
from reader import Reader


def can_run(block):
    needs = block.settings.get("needs")
    return needs is None or (needs == "traces" and "GPUTIME_TRACES" in os.environ)


def rewrite(page):
    blocks = [block for block in blocks_of(page) if can_run(block) and "file" not in block.settings]
    while blocks and blocks[-1].language != "console":
        blocks.pop()
    with tempfile.TemporaryDirectory() as directory:
        reader = Reader(Path(directory), is_hurried=False)
        try:
            for block in blocks:
                printed = reader.follow(block)
                if block.language == "console":
                    typed = "".join(f"$ {command}\n" for command in block.commands)
                    replace(f"{block.text}```", f"{typed}{block.excerpt(printed)}```", page, README)
        finally:
            reader.close()


def replace(old, new, *pages):
    for page in pages:
        page.write_text(page.read_text().replace(old, new))


if __name__ == "__main__":
    for page in GUIDE:
        if page.stem in sys.argv or len(sys.argv) == 1:
            rewrite(page)
