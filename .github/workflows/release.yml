# A tag such as v0.2.0 builds a wheel and an archive of the commands for each system, tries each
# wheel on its own system, and attaches them all to a draft release. A run by hand stops before that.
name: release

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
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install Rust
        run: rustup toolchain install stable --profile minimal --no-self-update
      - name: Test
        run: cargo test --locked --no-fail-fast
      - name: Build the wheel
        run: packaging/wheel "$TARGET"
      - name: Try the wheel
        run: |
          python -m pip install dist/*.whl
          packaging/try-install python
      - name: Pack the commands, with their completions
        run: |
          folder="ngramkit-$TARGET"
          mkdir -p "$folder/completions"
          cp -r README.md docs "$folder"
          for command in ngram-build ngram-gen ngram-query; do
            cp "$(command -v "$command")"* "$folder"
            "$command" --completions bash > "$folder/completions/$command.bash"
            "$command" --completions zsh > "$folder/completions/_$command"
            "$command" --completions fish > "$folder/completions/$command.fish"
            "$command" --completions powershell > "$folder/completions/$command.ps1"
          done
          if [[ "$RUNNER_OS" == Windows ]]; then
            python -m zipfile --create "dist/$folder.zip" "$folder"
          else
            tar -czf "dist/$folder.tar.gz" "$folder"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: Install Rust
        run: rustup toolchain install stable --profile minimal --no-self-update
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Check that the crates package
        run: cargo package --locked
      - name: Build the source distribution, and a wheel from it
        run: pipx run build
      - uses: actions/upload-artifact@v4
        with:
          name: source
          path: dist/*.tar.gz

  release:
    if: github.ref_type == 'tag'
    needs: [build, source]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
