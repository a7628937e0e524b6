# A template for GitLab. Include this file, and let a job extend `.sievert-test`. With `parallel: N` the jobs are shards.

.sievert-test:
  variables:
    # Give one of these two: the path or URL of a release archive, or the URL of the repository to build Sievert from.
    SIEVERT_ARCHIVE: ""
    SIEVERT_REPOSITORY: ""
    # A commit, or the full name of a branch or tag. It is built again only when this text changes.
    SIEVERT_REVISION: refs/heads/main
    # The test command, and further flags of `sievert test`. Both are written as for the shell.
    SIEVERT_COMMAND: ""
    SIEVERT_FLAGS: ""
    # A folder or an HTTP cache. Keep its token in the masked variable SIEVERT_SHARE_TOKEN.
    SIEVERT_SHARE: ""
    # Set it to "false" in a job with `parallel: matrix`, whose jobs are each to run all the tests.
    SIEVERT_SHARDS: "true"
  cache:
    key: sievert-$CI_JOB_NAME_SLUG-$CI_COMMIT_REF_SLUG
    fallback_keys:
      - sievert-$CI_JOB_NAME_SLUG-$CI_DEFAULT_BRANCH
    paths: [.sievert]
    # A failure must be kept too, or the next run could skip the test.
    when: always
  script:
    - |
      version=$({ echo "$SIEVERT_ARCHIVE $SIEVERT_REPOSITORY $SIEVERT_REVISION"; [ ! -f "$SIEVERT_ARCHIVE" ] || cat "$SIEVERT_ARCHIVE"; } | sha256sum | cut -c1-16)
      tool=$PWD/.sievert/tool
      if [ ! -f "$tool/$version" ]; then
        rm -rf "$tool"
        mkdir -p "$tool"
        if [ -f "$SIEVERT_ARCHIVE" ]; then
          tar -xf "$SIEVERT_ARCHIVE" --strip-components=1 -C "$tool"
        elif [ -n "$SIEVERT_ARCHIVE" ]; then
          curl --fail --silent --show-error --location "$SIEVERT_ARCHIVE" | tar -xz --strip-components=1 -C "$tool"
        else
          cargo install --locked --git "${SIEVERT_REPOSITORY:?set it, or SIEVERT_ARCHIVE}" --rev "$SIEVERT_REVISION" --root "$tool" sievert
        fi
        touch "$tool/$version"
      fi
    - |
      set --
      if [ "$SIEVERT_SHARDS" = true ] && [ -n "${CI_NODE_INDEX:-}" ]; then
        set -- "$@" --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"
      fi
      if [ -n "$SIEVERT_SHARE" ]; then
        set -- "$@" --share "$SIEVERT_SHARE"
        # Whoever writes to the share can have tests skipped, so only protected branches do.
        if [ "${CI_COMMIT_REF_PROTECTED:-}" = true ]; then set -- "$@" --share-write; fi
      fi
      eval "set -- \"\$@\" $SIEVERT_FLAGS ${SIEVERT_COMMAND:+-- $SIEVERT_COMMAND}"
      "$tool/bin/sievert" test "$@"
  after_script:
    - .sievert/tool/bin/sievert stats ${SIEVERT_SHARE:+--share "$SIEVERT_SHARE"}
  artifacts:
    when: always
    reports:
      junit:
        - "**/target/*-reports/TEST-*.xml"
        - "**/build/test-results/**/TEST-*.xml"
        - sievert-junit.xml
