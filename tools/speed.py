#!/usr/bin/env python3
"""Times `cudalint check` beside `nvcc -cubin` (found on PATH), and holds the ratios to their targets.

Three things are measured: a cold process on each of a sample of the corpus's files, a whole folder
if one is given, and a generated file against one with ten times the kernels. Times are user plus
system CPU time, of all threads and child processes, so that a busy machine distorts them little.
A folder is checked on all cores, so its target is held against the clock, and its CPU time is shown too.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

CORPUS = Path(__file__).parent.parent / "tests" / "corpus"
# The folders of plain CUDA, whose files nvcc compiles with no further flags.
PLAIN = ("hazards", "kernels", "reports", "storage", "wavefronts")

KERNEL = """
__device__ float scale{n}(float x) {{ return x * {n}.5f; }}
__global__ void transpose{n}(const float *in, float *out, int width) {{
    __shared__ float tile[32][33];
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
    for (int i = 0; i < 32; i += 8) tile[threadIdx.y + i][threadIdx.x] = in[(y + i) * width + x];
    __syncthreads();
    for (int i = 0; i < 32; i += 8) out[(y + i) * width + x] = scale{n}(tile[threadIdx.x][threadIdx.y + i]);
}}
void launch{n}(const float *in, float *out) {{ transpose{n}<<<dim3(4, 4), dim3(32, 8)>>>(in, out, 128); }}
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    clock_seconds: float
    megabytes: float


def measure(command: list[str], runs: int, statuses: tuple[int, ...]) -> Cost:
    """The median of some runs. Memory counts no lower than this script's own, which a child starts with."""
    costs = []
    for _ in range(runs):
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in statuses:
            sys.exit(f"{' '.join(command)} exited with {child.returncode}")
        costs.append((usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024))
    return Cost(*(statistics.median(figures) for figures in zip(*costs, strict=True)))


@dataclass(frozen=True)
class Bench:
    cudalint: str
    scratch: Path

    def check(self, path: Path, runs: int) -> Cost:
        return measure([self.cudalint, "check", str(path)], runs, (0, 1))

    def compile(self, path: Path, runs: int) -> Cost:
        output = str(self.scratch / "out.cubin")
        return measure(["nvcc", "-cubin", "-arch=sm_90", "-o", output, str(path)], runs, (0,))

    def generated(self, kernels: int) -> Path:
        path = self.scratch / f"kernels{kernels}.cu"
        path.write_text("".join(KERNEL.format(n=n) for n in range(kernels)))
        return path


def report(what: str, value: float, least: float | None = None, most: float | None = None) -> bool:
    is_met = (least is None or value >= least) and (most is None or value <= most)
    target = f"at least {least:g}" if least is not None else f"at most {most:g}"
    print(f"  {what}: {value:.1f} ({target}{'' if is_met else ': MISSED'})")
    return is_met


def cold_files(bench: Bench, count: int) -> list[bool]:
    files = sorted(path for folder in PLAIN for path in (CORPUS / folder).rglob("*.cu"))
    sample = [files[index * len(files) // count] for index in range(count)]
    pairs = [(bench.check(path, 9).seconds, bench.compile(path, 1).seconds) for path in sample]
    ours, theirs = (statistics.median(times) for times in zip(*pairs, strict=True))
    ratios = [nvcc / cudalint for cudalint, nvcc in pairs]
    print(f"{count} corpus files, a cold process each: median {ours * 1e3:.1f} ms, nvcc {theirs * 1e3:.0f} ms")
    return [
        report("times faster, median", statistics.median(ratios), least=100),
        report(f"times faster, worst ({sample[ratios.index(min(ratios))].name})", min(ratios), least=10),
    ]


def whole_folder(bench: Bench, folder: Path) -> list[bool]:
    cost, one = bench.check(folder, 3), bench.compile(bench.generated(1), 5)
    print(f"{folder}: {cost.clock_seconds:.2f} s on {os.cpu_count()} cores; one kernel {one.clock_seconds:.2f} s")
    print(f"  CPU time: {cost.seconds:.2f} s, or {cost.seconds / one.seconds:.1f} compiles")
    return [
        report("compiles on the clock", cost.clock_seconds / one.clock_seconds, most=20),
        report("MB", cost.megabytes, most=500),
    ]


def growth(bench: Bench, kernels: int) -> list[bool]:
    small, large = (bench.check(bench.generated(count), 3) for count in (kernels, 10 * kernels))
    print(f"{kernels} kernels: {small.seconds:.2f} s; ten times as many: {large.seconds:.2f} s")
    return [
        report("times the time", large.seconds / small.seconds, most=12),
        report("times the memory", large.megabytes / small.megabytes, most=12),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cudalint", default="target/release/cudalint", help="the binary to time")
    parser.add_argument("--files", type=int, default=40, help="how many corpus files to sample")
    parser.add_argument("--kernels", type=int, default=200, help="kernels in the smaller generated file")
    parser.add_argument("--folder", type=Path, help="a project to check as a whole")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.cudalint, Path(scratch))
        met = cold_files(bench, args.files) + growth(bench, args.kernels)
        met += whole_folder(bench, args.folder) if args.folder else []
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
