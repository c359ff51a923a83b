# make            run the notebooks into output/quick/   (PROFILE=smoke or paper for the others)
# make LOGS=A,B   the same on your own logs, by name or path   (LOGS="my log.txt,B" with spaces)
# make test       pytest, papermill over every notebook, and nbval on the committed ones
# make lab        open JupyterLab
# make lint       ruff, mypy and actionlint
# make docs       build the manual and article.pdf into output/docs/, running no notebook
# make benchmark  measure speed and memory beside their peers
# make slurm-24.11  as root, take the real-Slurm tests to that version (builds a Debian 13 of 850 MB)
# make publish    rerun the studies (hours; STUDIES="table1 gap" for some), then update the committed notebooks
# make notebooks  update the committed notebooks, figures and the docs' tables alone

PROFILE ?= quick
# Taken from the command line alone, since a shell may have a LOGS of its own.
LOGS :=
# `make SOLVER=` uses venv and pip even where there is a conda.
SOLVER ?= $(shell command -v micromamba || command -v mamba || command -v conda)
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
TYPESET := .venv/.typeset
LAB_SETTINGS := .venv/share/jupyter/lab/settings/overrides.d
export JUPYTER_PREFER_ENV_PATH := 1

.PHONY: all env test pytest nbval lab lint docs benchmark slurm-24.11 publish notebooks

all: $(READY)
	$(BIN)/dcoral reproduce --profile $(PROFILE) $(if $(LOGS),--sources "$(LOGS)" --targets "$(LOGS)")

env: $(READY)

$(READY): environment.yml pyproject.toml
ifneq ($(SOLVER),)
	rm -rf .venv
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(SOLVER)" env create --quiet --prefix "$(CURDIR)/.venv" --file environment.yml
	$(BIN)/python -m pip install --quiet --no-deps --editable .
else
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet torch==2.13.0 --editable ".[lab,dask,docs,test]"
endif
	touch $@

# pandoc and typst are not in environment.yml, so that Binder's image stays small.
$(TYPESET): $(READY)
ifneq ($(SOLVER),)
	"$(SOLVER)" install --quiet --yes --prefix "$(CURDIR)/.venv" --freeze-installed \
		--override-channels --channel conda-forge pandoc=3.9.0.2 pypandoc=1.17 typst-py=0.15.1
else
	$(BIN)/python -m pip install --quiet --editable ".[typeset]"
endif
	touch $@

# Each half takes minutes, so they run side by side.
test: $(READY)
	OMP_NUM_THREADS=1 $(MAKE) --no-print-directory --jobs=2 --keep-going pytest nbval

pytest: $(READY)
	$(BIN)/python -m pytest --numprocesses=2 --dist=loadfile

nbval: $(READY)
	@if $(BIN)/dcoral fetch CTC KTH SDSC SDSC-SP2 Leuven > /dev/null; then \
		report=$$($(BIN)/python -m pytest --nbval --nbval-current-env notebooks); status=$$?; \
		printf '\n%s\n' "$$report"; exit $$status; \
	else \
		echo "SKIPPED nbval: the committed notebooks show the real logs, which are not here"; test -z "$$CI"; \
	fi

lab: $(READY)
	mkdir -p $(LAB_SETTINGS)
	cp binder/lab-settings.json $(LAB_SETTINGS)/dcoral.json
	$(BIN)/python -m jupyterlab notebooks/00_start_here.ipynb --ServerApp.root_dir=.

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check dcoral docs tests notebooks
	$(BIN)/mypy
	$(if $(SOLVER),$(BIN)/actionlint,@echo "SKIPPED actionlint: it comes with the conda environment")

# A warning is an error. The old site goes first, since a page left over could hide a broken link.
docs: $(TYPESET)
	rm -rf output/docs
	$(BIN)/python docs/article/build.py output/docs/article.pdf
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env --conf-dir docs --doctree-dir output/doctrees . output/docs
	$(BIN)/python docs/site/check_links.py output/docs

# Those named *_long.py take up to half an hour, and are run by hand.
BENCHMARKS := $(filter-out %/measure.py %_long.py,$(wildcard tests/benchmarks/*.py))

benchmark: $(READY)
	@status=0; for file in $(BENCHMARKS); do echo $$file; $(BIN)/python $$file || status=1; done; exit $$status

slurm-24.11: $(READY)
	tests/slurm-24.11 $(BIN)/python

publish: $(READY)
	$(BIN)/dcoral study --profile paper --publish $(STUDIES)
	$(MAKE) notebooks

notebooks: $(READY)
	$(BIN)/dcoral reproduce --publish
	$(BIN)/python tests/pages.py
