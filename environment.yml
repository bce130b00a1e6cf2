# micromamba create -f environment.yml && micromamba activate splicelib
# For an NVIDIA GPU, change pytorch-cpu to pytorch-gpu.
name: splicelib
channels:
  - conda-forge
dependencies:
  - python=3.11
  - anywidget
  - charset-normalizer
  - einops
  - filelock
  - huggingface_hub
  - ipykernel
  - ipywidgets
  - jinja2
  - joblib
  - jupyterlab
  - matplotlib-base
  - numpy
  - pandas
  - papermill
  - pillow
  - pydantic
  - pytorch-cpu
  - pyvips
  - pywavelets
  - safetensors
  - scikit-image
  - scikit-learn
  - scipy
  - threadpoolctl
  - torchvision
  - tqdm
  - typer
  - pip
  - pip:
      - jpeglib
      - pillow-heif
      - simplejpeg
      - --editable .
