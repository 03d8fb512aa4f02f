#!/usr/bin/env bash
# Installs cudalint outside the checkout in each way that the manual gives, and lints an example with
# each. Needs cargo, git, python3, maturin and pre-commit.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}
export PRE_COMMIT_HOME=$scratch/pre-commit

commit_all() {
    git -C "$1" init -q
    git -C "$1" add -A
    git -C "$1" -c user.name=test -c user.email=test@example.invalid commit -qm test
}

# Runs a command in the user's project, where it must fail with the example's finding.
finds_the_conflict() {
    local status=0
    (cd "$scratch/project" && "$@") > "$scratch/output" 2>&1 || status=$?
    if [ "$status" -ne 1 ] || ! grep -q 'bank-conflict' "$scratch/output"; then
        cat "$scratch/output"
        echo "expected a bank-conflict and status 1, not $status, from: $*" >&2
        exit 1
    fi
}

mkdir "$scratch/repository" "$scratch/project"
git -C "$checkout" ls-files -z | tar -C "$checkout" --null -T - -cf - | tar -C "$scratch/repository" -xf -
commit_all "$scratch/repository"
cp "$checkout/examples/transpose.cu" "$scratch/project"
commit_all "$scratch/project"

# Cargo compiles the workspace anew for each place that it comes from, so only the wheel is optimised.
echo "cargo install --git"
cargo install --quiet --debug --locked --git "file://$scratch/repository" --root "$scratch/cargo" cudalint
finds_the_conflict "$scratch/cargo/bin/cudalint" check

echo "the wheel"
(cd "$checkout" && maturin build --quiet --release --out "$scratch/wheels")
python3 -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --no-index "$scratch"/wheels/*.whl
finds_the_conflict "$scratch/venv/bin/cudalint" check

echo "the pre-commit hooks"
PATH=$scratch/venv/bin:$PATH finds_the_conflict pre-commit try-repo "$scratch/repository" cudalint-system --all-files
MATURIN_PEP517_ARGS="--profile dev" finds_the_conflict pre-commit try-repo "$scratch/repository" cudalint --all-files
