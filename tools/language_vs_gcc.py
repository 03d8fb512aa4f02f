#!/usr/bin/env python3
"""Writes random questions of C++ with g++'s answers, as `static_assert`s for `sema` to be held against.

    tools/language_vs_gcc.py --seed 1 --count 200 > asked.cu
    cargo run --example audit -- asked.cu

The questions are on the layout of classes, on deduced types, and on which overload a call chooses.
`server/sema/tests/language/generated.cu` is the output for the default seed and count.
"""

from __future__ import annotations

import argparse
import random
import subprocess
import tempfile
from pathlib import Path

PREAMBLE = """\
// Written by tools/language_vs_gcc.py. The answers are those of g++.
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

template <int N> struct Tag { static constexpr int value = N; };
template <class... T> struct List {};
struct Base {};
struct Derived : Base {};
struct Number { operator int() const; };
struct Boxed { Boxed(int); };
template <class T> struct Box {};
struct IntBox : Box<int> {};
enum Plain { plain };
template <class T> concept Small = sizeof(T) <= 4;
template <class T> concept SmallInteger = Small<T> && std::integral<T>;

// A number for each type, so that g++ can print it.
template <class T> constexpr int code = sizeof(T) * 100 + std::is_signed_v<T> * 10 + std::is_floating_point_v<T> + std::is_class_v<T> * 2;
template <class T> constexpr int code<T*> = 3 * code<T> + 1;
template <class T> constexpr int code<T&> = 3 * code<T> + 2;
template <class T> constexpr int code<T&&> = 5 * code<T> + 3;
template <class T> constexpr int code<const T> = 7 * code<T> + 4;
template <class T> constexpr int code<T[2]> = 11 * code<T> + 5;
template <class T> constexpr int code<const T[2]> = 13 * code<T> + 6;
template <class T> struct Coded { static constexpr int value = code<T>; };
"""
NUMBERS = ["bool", "char", "short", "int", "unsigned", "long", "unsigned long", "float", "double", "Plain", "Number"]
ARGUMENTS = [
    *NUMBERS,
    *("int&", "const int&", "float&", "int*", "const int*", "int**", "int(&)[2]", "const int(&)[2]", "Derived*"),
    *("Base", "Base&", "const Base&", "Derived", "Derived&", "Boxed", "Box<int>", "Box<int*>&", "const Box<char>&"),
    *("IntBox", "List<int>", "List<int, float>", "List<Box<int>, int>&"),
]
FIXED = [
    *("int", "long", "unsigned", "double", "float", "bool", "int&", "const int&", "int&&", "int*", "const int*"),
    *("void*", "Base", "Base&", "const Base&", "Base&&", "Base*", "const Derived&", "Boxed", "Box<int>"),
]
DEDUCED = [
    *("T", "T&", "const T&", "T&&", "T*", "const T*", "T**", "T(&)[2]", "Box<T>", "const Box<T>&", "Box<T*>&"),
    *("List<T>", "List<T, int>&", "const List<int, T>&"),
]
HEADS = ["class T"] * 6 + ["Small T", "SmallInteger T", "class T, std::enable_if_t<std::is_class_v<T>, int> = 0"]
MEMBERS = ["char", "short", "int", "double", "char"]


def classes(rng: random.Random, name: str) -> tuple[str, list[str]]:
    """Five classes, each made of those before it."""
    names: list[str] = []
    text = ""
    for at in range(5):
        bases = rng.sample(names, min(len(names), rng.choice([0, 1, 1, 2])))
        fields = ""
        for field in range(rng.choice([0, 0, 1, 2]) if at else 0):
            overlap = "[[no_unique_address]] " if rng.random() < 0.3 else ""
            fields += f" {overlap}{rng.choice(MEMBERS + names)} m{field};"
        own = f"{name}_{at}"
        aligned = "alignas(16) " if rng.random() < 0.1 else ""
        made = f" {own}();" if rng.random() < 0.2 else ""
        text += f"struct {aligned}{own}{' : ' if bases else ''}{', '.join(bases)} {{{fields}{made} }};\n"
        names.append(own)
    return text, [f"sizeof({own}) * 1000 + alignof({own}) * 10 + std::is_empty_v<{own}>" for own in names[2:]]


def answer_or_none(name: str, expression: str) -> str:
    return (
        f"template <class... A> constexpr int {name} = -1;\n"
        f"template <class... A> requires requires {{ {expression}; }}\n"
        f"constexpr int {name}<List<A...>> = decltype({expression})::value;\n"
    )


def overloads(rng: random.Random, name: str) -> tuple[str, list[str]]:
    count = rng.choice([1, 1, 2])
    signatures = {tuple(rng.choice(rng.choice([FIXED, DEDUCED])) for _ in range(count)) for _ in range(6)}
    text = ""
    for at, signature in enumerate(sorted(signatures)):
        head = f"template <{rng.choice(HEADS)}> " if set(signature) & set(DEDUCED) else ""
        text += f"{head}Tag<{at}> {name}({', '.join(signature)});\n"
    if rng.random() < 0.3:
        text += f"template <class... T> Tag<8> {name}({rng.choice(['T', 'const T&', 'T&&'])}...);\n"
    text += answer_or_none(f"{name}_of", f"{name}(std::declval<A>()...)")
    return text, [f"{name}_of<List<{', '.join(rng.choices(ARGUMENTS, k=count))}>>" for _ in range(6)]


def deductions(rng: random.Random, name: str) -> tuple[str, list[str]]:
    text = f"template <class T> Coded<T> {name}({rng.choice(DEDUCED[:6] + DEDUCED[8:10])});\n"
    text += answer_or_none(f"{name}_of", f"{name}(std::declval<A>()...)")
    asked = [f"{name}_of<List<{argument}>>" for argument in rng.sample(ARGUMENTS, 3)]
    a, b = (f"std::declval<{rng.choice(NUMBERS + ['int&', 'const int&'])}>()" for _ in range(2))
    forms = [f"{a} + {b}", f"{a} < {b}", f"-{a}", f"({a}, {b})"]
    if "Number" not in a + b:
        forms.append(f"true ? {a} : {b}")
    return text, [*asked, f"code<decltype({rng.choice(forms)})>"]


def ask_compiler(compiler: str, text: str, questions: list[str]) -> list[str]:
    prints = "".join(f'  __builtin_printf("%ld\\n", (long)({question}));\n' for question in questions)
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "asked.cpp"), Path(folder, "asked")
        source.write_text(f"{text}int main() {{\n{prints}}}\n")
        subprocess.run([compiler, "-std=c++20", "-w", "-o", program, source], check=True)
        return subprocess.run([program], capture_output=True, text=True, check=True).stdout.split()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=12, help="groups of questions of each kind")
    parser.add_argument("--compiler", default="g++")
    args = parser.parse_args()
    rng = random.Random(args.seed)
    groups = [
        kind(rng, f"{kind.__name__}{at}") for kind in (classes, overloads, deductions) for at in range(args.count)
    ]
    answers = iter(
        ask_compiler(args.compiler, PREAMBLE + "".join(g[0] for g in groups), [q for g in groups for q in g[1]])
    )
    print(PREAMBLE)
    for text, questions in groups:
        print(text + "".join(f"static_assert({question} == {next(answers)});\n" for question in questions))
    print("__global__ void run() {}")


if __name__ == "__main__":
    main()
