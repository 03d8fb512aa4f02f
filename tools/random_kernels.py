#!/usr/bin/env python3
"""Holds the predicted stack frames of random kernels against nvcc (found on PATH).

Writes the kernels of a seed to one file, runs `cudalint verify --nvcc` on it, and prints each
kernel that is predicted wrongly. The same seed gives the same kernels.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

TYPES = ["float"] * 5 + ["int"] * 2 + ["double"] * 2 + ["unsigned char", "short"]
LENGTHS = [2, 3, 4, 4, 5, 6, 8, 8, 9, 12, 16, 16, 24, 32, 48, 64, 100]
PRAGMAS = [""] * 6 + ["#pragma unroll\n"] * 3 + ["#pragma unroll 1\n", "#pragma unroll 4\n"]
FUNCTIONS = ["expf", "logf", "sqrtf", "tanhf", "fabsf", "__expf"]


@dataclass(frozen=True)
class Array:
    name: str
    type: str
    length: int


class Kernel:
    """One kernel: arrays that are filled, worked on by a few statements, and read."""

    def __init__(self, name: str, dice: random.Random) -> None:
        self.name = name
        self.dice = dice
        self.helpers: list[str] = []
        count = dice.choice([1, 1, 1, 2, 2, 3])
        self.arrays = [Array(f"a{n}", dice.choice(TYPES), dice.choice(LENGTHS)) for n in range(count)]

    def text(self) -> str:
        body = [f"{array.type} {array.name}[{array.length}];" for array in self.arrays]
        body += ["int t = threadIdx.x;", "float x = in[t];"]
        body += [self.fill(array) for array in self.arrays]
        body += [self.statement(2) for _ in range(self.dice.randint(1, 3))]
        body += [self.drain(array) for array in self.arrays]
        head = f"__global__ void {self.name}(const float *in, const int *keys, float *out, int n, int k) {{"
        return "\n".join([*self.helpers, head, *body, "out[t] = x;", "}", ""])

    def loop(self, counter: str, length: int, body: str) -> str:
        step = f"++{counter}"
        head = self.dice.choice(
            [f"int {counter} = 0; {counter} < {length}; {step}"] * 12
            + [
                f"int {counter} = {length - 1}; {counter} >= 0; --{counter}",
                f"int {counter} = 0; {counter} < n; {step}",
                f"int {counter} = 0; {counter} < {length} && {counter} < n; {step}",
                f"int {counter} = 0; {counter} < min(n, {length}); {step}",
            ]
        )
        return f"{self.dice.choice(PRAGMAS)}for ({head}) {{ {body} }}"

    def value(self, counter: str) -> str:
        value = self.dice.choice([f"in[{counter} * 32 + t]", f"in[{counter} + t] * x", f"x * {counter} + 1"])
        for _ in range(self.dice.choice([0, 0, 0, 1, 2])):
            value = f"{self.dice.choice(FUNCTIONS)}({value}) + x"
        return value

    def fill(self, array: Array) -> str:
        return self.loop("i", array.length, f"{array.name}[i] = {self.value('i')};")

    def drain(self, array: Array) -> str:
        if self.dice.random() < 0.3:
            return f"x += {array.name}[0] * {array.name}[{array.length - 1}];"
        return self.loop("i", array.length, f"out[i * 32 + t] += {array.name}[i] * x;")

    def statement(self, depth: int) -> str:
        array = self.dice.choice(self.arrays)
        a, length, i = array.name, array.length, f"i{depth}"
        subscript = self.dice.choice(["k", "keys[t]", f"t % {length}", f"x > 0 ? 0 : {length - 1}"])
        simple = [
            f"x += {a}[{subscript}];",
            f"{a}[{subscript}] += x;",
            f"{a}[{self.dice.randrange(length)}] += x;",
            self.loop(i, length, f"x = x * {a}[{i}] + {self.value(i)};"),
            self.loop(i, length, f"{a}[{i}] += {a}[({i} + 1) % {length}] * x;"),
            self.loop(i, length, f"if ({a}[{i}] > x) break; x += {a}[{i}];"),
            self.loop(i, length, f"if ({i} == k) x += {a}[{i}];"),
        ]
        match self.dice.randrange(8 if depth else 5):
            case 4:
                return self.call(array)
            case 5:
                return f"if (x > in[{depth}]) {{\n{self.statement(depth - 1)}\n}}"
            case 6 | 7:
                bound = self.dice.choice(["n", "n", "4", "20"])
                inner = self.statement(depth - 1)
                return f"for (int r = 0; r < {bound}; ++r) {{ x += in[r * 64 + t];\n{inner}\n}}"
            case _:
                return self.dice.choice(simple)

    def call(self, array: Array) -> str:
        name = f"{self.name}_helper{len(self.helpers)}"
        inline = self.dice.choice(["", "", "", "__noinline__ "])
        body = self.dice.choice(["x += p[i];", "p[i] *= x;", "x = fmaxf(x, p[i]);"])
        self.helpers.append(
            f"__device__ {inline}float {name}({array.type} *p, int count, float x) "
            f"{{ for (int i = 0; i < count; ++i) {body} return x; }}"
        )
        return f"x = {name}({array.name}, {self.dice.choice([array.length, array.length, 2, 'n'])}, x);"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--binary", default="target/release/cudalint")
    options = parser.parse_args()

    dice = random.Random(options.seed)
    kernels = {f"k{n}": Kernel(f"k{n}", dice).text() for n in range(options.count)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "random.cu")
        path.write_text("\n".join(kernels.values()))
        command = [options.binary, "verify", "--nvcc", str(path), "--arch", options.arch, "--format", "json"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)

    trials = json.loads(done.stdout)["kernels"]
    frames = {trial["name"]: claim for trial in trials for claim in trial["claims"] if claim["kind"] == "stack"}
    wrong = {name: claim for name, claim in frames.items() if claim["verdict"] != "confirmed"}
    for name, claim in wrong.items():
        print(f"// {claim['claimed']}; ptxas: {claim['observed']}\n{kernels[name]}")
    alike = sum(claim["claimed"].endswith(": 0 bytes") == (claim["observed"] == "0 bytes") for claim in frames.values())
    print(f"// Of {len(kernels)} kernels: frame or none {alike}, exact bytes {len(frames) - len(wrong)}")
    return len(frames) - len(wrong) < len(kernels)


if __name__ == "__main__":
    sys.exit(main())
