name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - run: rustup update stable --no-self-update
      - run: cargo fmt --check
      - run: cargo clippy --all-targets --locked -- -D warnings
      - run: cargo test --locked

  conformance:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - run: rustup update stable --no-self-update
      - run: tests/conformance/run

  archive:
    strategy:
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-gnu, flags: -Ctarget-feature=+crt-static }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, flags: -Ctarget-feature=+crt-static }
          - { os: macos-latest, target: aarch64-apple-darwin, flags: "" }
          - { os: macos-latest, target: x86_64-apple-darwin, flags: "" }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, flags: -Ctarget-feature=+crt-static }
          - { os: windows-11-arm, target: aarch64-pc-windows-msvc, flags: -Ctarget-feature=+crt-static }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      RUSTFLAGS: ${{ matrix.flags }}
    steps:
      - uses: actions/checkout@v7
      - run: rustup update stable --no-self-update && rustup target add "$TARGET"
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - uses: actions/setup-python@v6
        with:
          python-version: 3.x
      - run: pip install maturin
      - name: Build the executable and its wheel
        working-directory: .packaging/wheel
        run: maturin build --profile dist --locked --target "$TARGET" --out ../../dist
      - name: Pack the npm binary package
        run: |
          suffix=$([ "$RUNNER_OS" != Windows ] || echo .exe)
          node .packaging/npm/pack.mjs dist "$TARGET" "target/$TARGET/dist/forge$suffix"
      - name: Pack the program with its manual and completions
        run: |
          name=forge-$TARGET
          mkdir "$name"
          cp -R man completions docs README.md CHANGELOG.md LICENSE "$name"
          if [ "$RUNNER_OS" = Windows ]; then
            cp "target/$TARGET/dist/forge.exe" "$name"
            7z a "dist/$name.zip" "$name"
          else
            cp "target/$TARGET/dist/forge" "$name"
            tar -czf "dist/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: forge-${{ matrix.target }}
          path: dist/*

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [test, conformance, archive]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum forge-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --generate-notes forge-* SHA256SUMS

  publish:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [test, conformance, archive]
    runs-on: ubuntu-latest
    # npm and PyPI must list this workflow and environment as a trusted publisher.
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v7
      - run: rustup update stable --no-self-update
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - name: Check that the tag names the crate's version
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Publish the binary packages, then the package that depends on them
        run: |
          for tarball in ./dist/dsh-forge-*.tgz; do npm publish "$tarball"; done
          npm publish "./$(node .packaging/npm/pack.mjs dist)"
      - run: mkdir wheels && mv dist/*.whl wheels
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
