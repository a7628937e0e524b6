# A sample for .github/workflows/. It tests on two JDKs, in two shards each.
#
# It needs the variables SIEVERT_REPOSITORY and SIEVERT_SHARE, and the secret SIEVERT_SHARE_TOKEN.
name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        java: ["17", "25"]
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
        with:
          path: project
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.SIEVERT_REPOSITORY }}
          path: sievert
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: ${{ matrix.java }}
          cache: maven
          cache-dependency-path: project/**/pom.xml
      - uses: ./sievert/ci/github
        with:
          working-directory: project
          command: mvn -B verify
          shard: ${{ matrix.shard }}/2
          cache-key: jdk-${{ matrix.java }}
          share: ${{ vars.SIEVERT_SHARE }}
          share-token: ${{ secrets.SIEVERT_SHARE_TOKEN }}
          share-write: ${{ github.event_name == 'push' }}
