# On a tag such as v0.2.0: builds the tarball, the .deb and the image for amd64 and arm64, attaches
# them to a GitHub release, and pushes the image.
#
# It needs the repository variables REGISTRY (a host), IMAGE (the name under it) and REGISTRY_USER,
# and the secret REGISTRY_PASSWORD. Without REGISTRY, the image is only attached.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # The packages need the glibc that they are built on, or a later one. buildah mounts folders.
    container:
      image: debian:12
      options: --privileged
    steps:
      - uses: actions/checkout@v4
      - run: scripts/package -o dist
      - name: Check that the tarball runs, and is of the tagged version
        run: |
          tar -C "$RUNNER_TEMP" --strip-components=1 -xf dist/*.tar.gz
          test "$("$RUNNER_TEMP/bin/dapr-redisstream" --version)" = "dapr-redisstream ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Push one image for both architectures
        if: vars.REGISTRY != ''
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          IMAGE: ${{ vars.IMAGE }}
          REGISTRY_USER: ${{ vars.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          buildah login --username "$REGISTRY_USER" --password-stdin "$REGISTRY" <<<"$REGISTRY_PASSWORD"
          buildah manifest create release
          for archive in dist/*.image.tar; do
            buildah manifest add release "oci-archive:$archive"
          done
          buildah manifest push --all release "docker://$REGISTRY/$IMAGE:${GITHUB_REF_NAME#v}"
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        working-directory: dist
        run: |
          sha256sum dapr-redisstream* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*
