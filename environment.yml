# conda env create -f environment.yml, then: conda activate rotorlab, and: dvc repro
name: rotorlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
