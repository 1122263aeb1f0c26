name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    container: rust:1-bookworm
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: {node-version: 20}
      - run: rustup component add rustfmt clippy
      - run: scripts/install-packages python3-venv python3-dev
      - run: scripts/check

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: ubuntu-22.04, name: linux-x86_64, ending: ""}
          - {os: macos-15, name: macos-arm64, ending: ""}
          - {os: windows-2022, name: windows-x86_64, ending: .exe}
    runs-on: ${{ matrix.os }}
    defaults:
      run: {shell: bash}
    env:
      PROGRAM: target/release/xiloop${{ matrix.ending }}
      NAME: ${{ matrix.name }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: {node-version: 20}
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - name: The program
        run: |
          cargo build --release --locked
          "$PROGRAM" run examples/actuator_pid/testplan.yaml
          ls target/release/build/xiloop-*/out/studio/dist/index.html
          mkdir dist stage
          cp "$PROGRAM" LICENSE README.md stage
      - name: The desktop app
        run: |
          if [ "$RUNNER_OS" = Linux ]; then
            studio/desktop/package-deb "$PROGRAM" dist
          else
            cargo install --locked --path studio/desktop --root desktop
            cp desktop/bin/* stage
          fi
          tar -czf "dist/xiloop-$NAME.tar.gz" -C stage .
      - name: The wheel
        run: |
          pip install maturin
          maturin build --release --locked --out dist
          pip install dist/*.whl
          xiloop run examples/actuator_pid/testplan.yaml
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  publish:
    if: github.ref_type == 'tag'
    needs: [check, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: {path: dist, merge-multiple: true}
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
