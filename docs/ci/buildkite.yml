# .buildkite/pipeline.yml, for agents that have cloche. An agent's store lasts between jobs.
# $$ leaves a variable to the job's shell.
steps:
  - label: test
    key: test
    parallelism: 2
    command: |
      shard=$$((BUILDKITE_PARALLEL_JOB + 1))
      cloche run build test --shard "$$shard/$$BUILDKITE_PARALLEL_JOB_COUNT" --out "cloche-out/$$shard"
    artifact_paths: cloche-out/**/*

  - label: report
    depends_on: test
    allow_dependency_failure: true
    command: |
      buildkite-agent artifact download 'cloche-out/*' .
      cloche merge cloche-out --out report || status=$$?
      buildkite-agent annotate <report/summary.md
      exit "$${status:-0}"
    artifact_paths: report/**/*
