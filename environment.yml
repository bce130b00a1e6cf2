# micromamba create -f environment.yml && micromamba activate splicelib
# For an NVIDIA GPU, change pytorch-cpu to pytorch-gpu.
name: splicelib
channels:
  - conda-forge
dependencies:
  - python=3.14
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
  - numpy
  - pandas
  - papermill
  - pillow
  - pydantic
  - pytorch-cpu
  - scikit-image
  - scikit-learn
  - scipy
  - threadpoolctl
  - torchvision
  - tqdm
  - typer
  - pip
  - pip:  # those that conda-forge lacks for this Python and PyTorch
      - jpeglib
      - matplotlib
      - pillow-heif
      - pyvips[binary]
      - pywavelets
      - safetensors
      - simplejpeg
      - --editable .
