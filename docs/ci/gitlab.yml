# .gitlab-ci.yml, for a runner or an image that has cloche. Add .cloche-cache to .gitignore.
test:
  stage: test
  parallel: 2
  cache:
    key:
      files: [cloche.yaml, cloche.lock]
    paths: [.cloche-cache]
    when: always
  script:
    - mkdir -p .cloche-cache
    - image=.cloche-cache/$(cloche key).tar.zst
    - test -e "$image" || cloche export --format oci -o "$image"
    - >
      cloche run build test --cache-from "$image"
      --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out "cloche-out/$CI_NODE_INDEX"
  artifacts:
    when: always
    paths: [cloche-out]
    reports:
      junit: cloche-out/*/junit.xml

report:
  stage: .post
  when: always
  script:
    - cloche merge cloche-out --out report
  artifacts:
    when: always
    paths: [report]
