name: snow-rl
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - -e . # pyproject.toml pins the versions
