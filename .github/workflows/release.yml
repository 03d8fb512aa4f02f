# A tag such as v0.1.0 makes a draft release. Nothing goes to a registry or a marketplace.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, vscode: linux-x64, binary: cudalint }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, vscode: linux-arm64, binary: cudalint }
          - { runner: macos-15-intel, target: x86_64-apple-darwin, vscode: darwin-x64, binary: cudalint }
          - { runner: macos-15, target: aarch64-apple-darwin, vscode: darwin-arm64, binary: cudalint }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc, vscode: win32-x64, binary: cudalint.exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/release/${{ matrix.binary }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      # On Linux this builds in the manylinux2014 image, so the binary needs only glibc 2.17.
      - name: Build the binary and the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2014"
          args: --release --out wheels

      - name: Try the wheel
        run: |
          pip install --no-index --find-links wheels cudalint
          cudalint check --fail-on off --format concise examples/transpose.cu | grep bank-conflict

      - name: Compare the tag with the version
        if: github.ref_type == 'tag'
        run: cudalint --version | grep -w "${GITHUB_REF_NAME#v}"

      - name: Pack the binary
        run: |
          folder="cudalint-$TARGET"
          mkdir -p dist "$folder/completions"
          cp "$BINARY" README.md LICENSE-MIT LICENSE-APACHE "$folder"
          cudalint completions bash > "$folder/completions/cudalint.bash"
          cudalint completions zsh > "$folder/completions/_cudalint"
          cudalint completions fish > "$folder/completions/cudalint.fish"
          cudalint completions powershell > "$folder/completions/cudalint.ps1"
          if [ "$RUNNER_OS" = Windows ]; then 7z a "dist/$folder.zip" "$folder"; else tar czf "dist/$folder.tar.gz" "$folder"; fi
          cp wheels/*.whl dist

      - name: Pack the VS Code extension
        working-directory: editors/vscode
        env:
          PLATFORM: ${{ matrix.vscode }}
        run: |
          npm ci
          npm run package -- "../../$BINARY" "$PLATFORM"
          cp ./*.vsix ../../dist

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Make a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum cudalint* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes cudalint* SHA256SUMS
