# binder/environment.yml is a copy of this file; a test keeps the two alike.
name: dcoral
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - jinja2=3.1.6
  - joblib=1.6.0
  - matplotlib-base=3.11.2
  - lazy-loader=0.6
  - llvmlite=0.50.0
  - numba=0.68.0
  - numpy=2.5.4
  - pandas=3.0.6
  - pooch=1.9.0
  - pyarrow=25.0.0
  - python-tzdata=2026.5
  - pytorch-cpu=2.13.0
  - safetensors=0.8.0
  - scikit-learn=1.9.1
  - scipy=1.18.1
  - seaborn-base=0.13.2
  - threadpoolctl=3.7.0
  - tqdm=4.70.1
  - xgboost=3.4.2=cpu*
  - xopen=2.1.0
  # notebooks
  - ipykernel=7.4.0
  - ipython=9.17.1
  - jupyterlab=4.6.4
  - nbconvert-core=7.17.2
  - nbformat=5.11.1
  - papermill=2.7.0
  # clusters
  - distributed=2026.8.0
  # building and testing
  - actionlint=1.7.12
  - hatchling=1.32.4
  - hypothesis=6.170.1
  - mypy=1.20.0
  - nbval=0.11.0
  - pip=26.2.1
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - ruff=0.16.9
  - pip:
      - furo==2025.12.19
      - ijson==3.6.0  # conda-forge's build lacks the C parser
      - myst-nb==1.4.0
      - pbsparse==0.2.6
      - playwright==1.66.1
      - skada==0.6.0
      - skorch==1.4.0
      - sphinx==9.1.1
      - sphinx-copybutton==0.5.2
