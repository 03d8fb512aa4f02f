#!/usr/bin/env python3
"""Scores `cudalint check` on the kernels here, with the simulator's counts as the truth.

The metrics are those of the recorded corpus (../score.py), but a finding must be on the very line.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

BUFFERS = ("--elements", "65536", "--fill", "(i * 7 + 3) % 61")
RULES = (("banks", "bank-conflict", "shared", 2), ("sectors", "uncoalesced-access", "global", 4))
HAZARDS = {
    "shared-race",
    "warp-sync",
    "out-of-bounds",
    "misaligned-access",
    "divergent-barrier",
    "uninitialized-shared",
}


def run(binary: str, *args: object) -> Any:
    command = [binary, *map(str, args), "--format", "json"]
    return json.loads(subprocess.run(command, capture_output=True, text=True, check=False).stdout)


def marks(binary: str, path: Path) -> dict[str, bool]:
    counted = run(binary, "sim", path, *BUFFERS)["lines"]
    findings = run(binary, "check", path)["diagnostics"]
    result = {"no_false_hazard": not any(d["rule"] in HAZARDS for d in findings)}
    for name, rule, space, costly in RULES:
        lines = [m for m in counted if m["space"] == space and m["ideal"]]
        found = {d["line"] for d in findings if d["rule"] == rule}
        if must := {m["line"] for m in lines if m["actual"] >= costly * m["ideal"]}:
            result[f"{name}_found"] = must <= found
        result[f"{name}_no_false"] = found <= {m["line"] for m in lines if m["actual"] > m["ideal"]}
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="target/release/cudalint")
    binary = parser.parse_args().binary
    right: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for path in sorted((Path(__file__).parent / "kernels").glob("*.cu")):
        for metric, is_right in marks(binary, path).items():
            total[metric] += 1
            right[metric] += is_right
            if not is_right:
                print(f"wrong: {metric} {path.name}")
    for metric in sorted(total):
        print(f"{metric:20} {right[metric]:3}/{total[metric]}")
    return right != total


if __name__ == "__main__":
    sys.exit(main())
