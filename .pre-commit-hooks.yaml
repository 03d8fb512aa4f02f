- id: cudalint
  name: cudalint
  description: Check CUDA memory use. Builds cudalint from source on first use.
  entry: cudalint check --force-exclude
  language: python
  files: \.(cu|cuh)$
  # cudalint uses every core itself, and reports a header's finding once in one run.
  require_serial: true

- id: cudalint-system
  name: cudalint
  description: Check CUDA memory use, with the cudalint that is on PATH.
  entry: cudalint check --force-exclude
  language: system
  files: \.(cu|cuh)$
  require_serial: true
