#!/usr/bin/env python3
"""Checks CUDA files with a random piece cut out, as an editor would send them while someone types.

Each cut file goes to `cudalint check` on standard input, under its own name so that its headers
are found. A crash, an internal error or a timeout is printed with the bytes that were cut.
"""

import argparse
import random
import subprocess
import sys
from pathlib import Path


def failure(cudalint: str, path: Path, text: bytes, timeout: float) -> str | None:
    command = [cudalint, "check", "--format=concise", "--stdin-filename", str(path), "-"]
    try:
        result = subprocess.run(command, input=text, capture_output=True, timeout=timeout, check=False)
    except subprocess.TimeoutExpired:
        return "timed out"
    return None if result.returncode in (0, 1) else result.stderr.decode(errors="replace").strip() or "crashed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--cudalint", default="target/release/cudalint")
    parser.add_argument("--cuts", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=30, help="seconds for each file")
    args = parser.parse_args()
    files = sorted(path for folder in args.folders for path in folder.rglob("*.cu"))
    dice, failures = random.Random(args.seed), 0
    for path in dice.choices(files, k=args.cuts):
        text = path.read_bytes()
        start = dice.randrange(len(text) + 1)
        end = min(len(text), start + dice.choice([1, 5, 40, 400, len(text)]))
        if message := failure(args.cudalint, path, text[:start] + text[end:], args.timeout):
            failures += 1
            print(f"{path} without bytes {start}..{end}: {message}", flush=True)
    print(f"{failures} of {args.cuts} cut files failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
