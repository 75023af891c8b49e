# Runs both modules' self-tests in desktop Slicer, which the other tests can only imitate.
name: Desktop Slicer

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  self-tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - name: Install Slicer's libraries and a virtual screen
        run: |
          sudo apt-get update
          sudo apt-get install -y xvfb libglu1-mesa libpulse-mainloop-glib0 libnss3 libasound2t64 \
            qt5dxcb-plugin libgl1-mesa-dri
      - name: Download the stable release
        run: |
          mkdir "$RUNNER_TEMP/slicer"
          curl --fail --location "https://download.slicer.org/download?os=linux&stability=release" |
            tar xz --strip-components 1 -C "$RUNNER_TEMP/slicer"
      - name: Install PyTorch
        run: '"$RUNNER_TEMP/slicer/bin/PythonSlicer" -m pip install torch'
      - name: Run the self-tests
        run: |
          for module in VertebraLabeler BoneMasking; do
            xvfb-run --auto-servernum "$RUNNER_TEMP/slicer/Slicer" --no-splash --testing \
              --additional-module-paths "$PWD/VertebraLabeler" "$PWD/BoneMasking" \
              --python-code "import slicer.testing; slicer.testing.runUnitTest(['$PWD/$module'], '$module')"
          done
