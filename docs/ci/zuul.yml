# .zuul.yaml. The node needs cloche, and the parent job publishes zuul-output/logs.
- job:
    name: cloche-test
    run: playbooks/cloche.yml
    timeout: 10800

- project:
    check:
      jobs: [cloche-test]
    periodic:
      jobs: [cloche-test]
