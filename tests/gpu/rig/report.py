"""Everything that a run found, passed or not: a visit to a GPU should not need a second one."""

from __future__ import annotations

import json
import tarfile
from pathlib import Path

LARGEST_KEPT_FILE = 2**20
_SCALES = {"MiB": 2**20}


class Report:
    def __init__(self) -> None:
        self.notes: list[dict] = []
        self.comparisons: list[dict] = []
        self.latencies: list[dict] = []
        self.answers: list[dict] = []
        self.outcomes: list[dict] = []
        self.recordings: Path | None = None

    def note(self, label: str, text: str) -> None:
        self.notes.append({"label": label, "text": text})

    def compare(
        self, label: str, measured: float | None, truth: float, tolerance: float, unit: str
    ) -> bool:
        """Keep both figures, and return whether they agree. Sizes come in bytes."""
        agrees = measured is not None and abs(measured - truth) <= tolerance
        scale = _SCALES.get(unit, 1)
        self.comparisons.append(
            {
                "label": label,
                "gputime": None if measured is None else measured / scale,
                "truth": truth / scale,
                "tolerance": tolerance / scale,
                "unit": unit,
                "agrees": agrees,
            }
        )
        return agrees

    def text(self) -> str:
        sections = {
            "Notes": [f"{note['label']}: {note['text']}" for note in self.notes],
            "gputime against the truth": [_comparison(entry) for entry in self.comparisons],
            "NVML latency in microseconds, median / worst: idle, then under load": [
                _latency(entry) for entry in self.latencies
            ],
            "Questions": [f"{entry['question']}\n    {entry['answer']}" for entry in self.answers],
            "Not passed": [
                f"{entry['outcome']} {entry['test']}: {entry['reason']}"
                for entry in self.outcomes
                if entry["outcome"] != "passed"
            ],
        }
        return "\n".join(
            "".join([f"{title}\n", *(f"  {line}\n" for line in lines)])
            for title, lines in sections.items()
            if lines
        )

    def keep(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "report.txt").write_text(self.text(), encoding="utf-8")
        findings = {name: value for name, value in vars(self).items() if name != "recordings"}
        (directory / "report.json").write_text(json.dumps(findings) + "\n")
        with tarfile.open(directory / "recordings.tar", "w") as archive:
            for path in sorted(self.recordings.iterdir()) if self.recordings else []:
                if path.is_file() and path.stat().st_size <= LARGEST_KEPT_FILE:
                    archive.add(path, path.name)


def _comparison(entry: dict) -> str:
    measured = "null" if entry["gputime"] is None else f"{entry['gputime']:.1f}"
    return (
        f"{entry['label']:<34}{measured:>9} vs {entry['truth']:.1f} "
        f"+- {entry['tolerance']:.1f} {entry['unit']}{'' if entry['agrees'] else '  WRONG'}"
    )


def _latency(entry: dict) -> str:
    states = [entry["idle"], entry["loaded"]]
    times = "".join(f"{state['median_us']:>7.0f} /{state['worst_us']:>6.0f}" for state in states)
    codes = sorted({code for state in states for code in state["statuses"]})
    return f"{entry['call']:<34}{times}{f'  status {codes}' if any(codes) else ''}"
