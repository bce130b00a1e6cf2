# micromamba create -f environment.yml && micromamba activate splicelib
name: splicelib
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - make
  - cxx-compiler # for pydensecrf2
  - pip:
      - --constraint constraints.txt
      - --editable .[test,reference]
