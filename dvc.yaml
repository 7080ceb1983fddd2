# Each stage runs one notebook. Its deps are the code that the notebook imports, which a test checks.
# Finished runs live in store/, which DVC does not manage: a stage that reruns trains only what is new.

stages:
  # No notebook, and no stage at all until params.yaml names a manifest.
  manifest:
    foreach: ${manifests}
    do:
      cmd: python -m rotorlab.watch ${key}
      always_changed: true
      outs:
        - manifests/${key}.sha256: {cache: false}

  download:
    matrix:
      profile: ["${profile}"]
    cmd: python -m rotorlab.stage download ${item.profile}
    params:
      - params.yaml: # all of it, because this stage checks it before any other starts
    deps:
      - manifests
      - notebooks/01_download.ipynb
      - src/rotorlab/config.py
      - src/rotorlab/data
      - src/rotorlab/dsp
      - src/rotorlab/errors.py
      - src/rotorlab/fingerprint.py
      - src/rotorlab/models
      - src/rotorlab/report/gallery.py
      - src/rotorlab/report/page.css
      - src/rotorlab/report/pages.py
      - src/rotorlab/report/signals.py
      - src/rotorlab/report/style.py
      - src/rotorlab/stage.py
      - src/rotorlab/training/hardware.py
      - src/rotorlab/training/plan.py
      - src/rotorlab/training/run.py
      - src/rotorlab/validation.py
    outs:
      - build/${item.profile}/download

  segment_and_noise:
    matrix:
      profile: ["${profile}"]
    cmd: python -m rotorlab.stage segment_and_noise ${item.profile}
    params:
      - studies
      - msdcan
      - didam
      - mcvsattn
      - profiles.${item.profile}
    deps:
      - build/${item.profile}/download/recordings.csv
      - notebooks/02_segment_and_noise.ipynb
      - src/rotorlab/config.py
      - src/rotorlab/data
      - src/rotorlab/dsp
      - src/rotorlab/errors.py
      - src/rotorlab/fingerprint.py
      - src/rotorlab/report/gallery.py
      - src/rotorlab/report/page.css
      - src/rotorlab/report/pages.py
      - src/rotorlab/report/signals.py
      - src/rotorlab/report/style.py
      - src/rotorlab/stage.py
      - src/rotorlab/validation.py
    outs:
      - build/${item.profile}/segment_and_noise

  train:
    matrix:
      profile: ["${profile}"]
      study: ${studies}
    cmd: python -m rotorlab.stage train ${item.profile} ${item.study}
    params:
      - ${item.study}
      - models
      - reuse_published
      - train_missing
      - profiles.${item.profile}
    deps:
      - build/${item.profile}/download/recordings.csv
      - build/${item.profile}/segment_and_noise/windows.csv
      - notebooks/03_train_${item.study}.ipynb
      - src/rotorlab/archives.py
      - src/rotorlab/config.py
      - src/rotorlab/data
      - src/rotorlab/dsp
      - src/rotorlab/errors.py
      - src/rotorlab/fingerprint.py
      - src/rotorlab/models
      - src/rotorlab/report/findings.py
      - src/rotorlab/report/gallery.py
      - src/rotorlab/report/inside.py
      - src/rotorlab/report/page.css
      - src/rotorlab/report/pages.py
      - src/rotorlab/report/style.py
      - src/rotorlab/report/tables.py
      - src/rotorlab/results.py
      - src/rotorlab/stage.py
      - src/rotorlab/training
      - src/rotorlab/validation.py
    outs:
      - build/${item.profile}/train/${item.study}

  ablations:
    matrix:
      profile: ["${profile}"]
      study: ${studies}
    cmd: python -m rotorlab.stage ablations ${item.profile} ${item.study}
    params:
      - ${item.study}
      - models
      - reuse_published
      - train_missing
      - ablations.${item.study}
      - profiles.${item.profile}
    deps:
      - build/${item.profile}/train/${item.study}/runs.csv
      - notebooks/04_ablations.ipynb
      - src/rotorlab/archives.py
      - src/rotorlab/config.py
      - src/rotorlab/data
      - src/rotorlab/dsp
      - src/rotorlab/errors.py
      - src/rotorlab/fingerprint.py
      - src/rotorlab/models
      - src/rotorlab/report/findings.py
      - src/rotorlab/report/gallery.py
      - src/rotorlab/report/page.css
      - src/rotorlab/report/pages.py
      - src/rotorlab/report/style.py
      - src/rotorlab/report/tables.py
      - src/rotorlab/results.py
      - src/rotorlab/stage.py
      - src/rotorlab/training
      - src/rotorlab/validation.py
    outs:
      - build/${item.profile}/ablations/${item.study}

  # One notebook for each part of `beyond`, and none if that is empty.
  robustness:
    matrix:
      profile: ["${profile}"]
    cmd: python -m rotorlab.stage robustness ${item.profile}
    params:
      - studies
      - beyond
      - robustness
      - models
      - reuse_published
      - train_missing
      - ablations
      - profiles.${item.profile}
    deps:
      - build/${item.profile}/download/recordings.csv
      - build/${item.profile}/train
      - notebooks/05_robustness.ipynb
      - notebooks/05_rotornet.ipynb
      - src/rotorlab/archives.py
      - src/rotorlab/config.py
      - src/rotorlab/data
      - src/rotorlab/dsp
      - src/rotorlab/errors.py
      - src/rotorlab/fingerprint.py
      - src/rotorlab/models
      - src/rotorlab/report/claims.py
      - src/rotorlab/report/findings.py
      - src/rotorlab/report/gallery.py
      - src/rotorlab/report/inside.py
      - src/rotorlab/report/page.css
      - src/rotorlab/report/pages.py
      - src/rotorlab/report/published.csv
      - src/rotorlab/report/question.py
      - src/rotorlab/report/robustness.py
      - src/rotorlab/report/rotornet.py
      - src/rotorlab/report/scores.py
      - src/rotorlab/report/style.py
      - src/rotorlab/report/tables.py
      - src/rotorlab/results.py
      - src/rotorlab/stage.py
      - src/rotorlab/training
      - src/rotorlab/validation.py
    outs:
      - build/${item.profile}/robustness

  figures:
    matrix:
      profile: ["${profile}"]
      study: ${studies}
    cmd: python -m rotorlab.stage figures ${item.profile} ${item.study}
    deps:
      - build/${item.profile}/train/${item.study}/runs.csv
      - build/${item.profile}/ablations/${item.study}/runs.csv
      - notebooks/06_figures.ipynb
      - src/rotorlab/config.py
      - src/rotorlab/errors.py
      - src/rotorlab/report/claims.py
      - src/rotorlab/report/classes.py
      - src/rotorlab/report/findings.py
      - src/rotorlab/report/gallery.py
      - src/rotorlab/report/page.css
      - src/rotorlab/report/pages.py
      - src/rotorlab/report/published.csv
      - src/rotorlab/report/scores.py
      - src/rotorlab/report/style.py
      - src/rotorlab/report/tables.py
      - src/rotorlab/results.py
      - src/rotorlab/stage.py
      - src/rotorlab/validation.py
    outs:
      - build/${item.profile}/figures/${item.study}

  summary:
    matrix:
      profile: ["${profile}"]
    cmd: python -m rotorlab.stage summary ${item.profile}
    params:
      - studies
      - beyond
    deps:
      - build/${item.profile}
      - notebooks/07_summary.ipynb
      - src/rotorlab/archives.py
      - src/rotorlab/config.py
      - src/rotorlab/data/disk.py
      - src/rotorlab/errors.py
      - src/rotorlab/report
      - src/rotorlab/results.py
      - src/rotorlab/stage.py
      - src/rotorlab/validation.py
    outs:
      - reports/${item.profile}/index.html: {cache: false}
      - reports/${item.profile}/README.md: {cache: false}
      - reports/${item.profile}/runs.csv: {cache: false}
      - reports/${item.profile}/claims.csv: {cache: false}
      - reports/${item.profile}/left_out.csv: {cache: false}
      - reports/${item.profile}/studies: {cache: false}
      - reports/${item.profile}/figures: {cache: false}
      - reports/${item.profile}/tables: {cache: false}
      - reports/${item.profile}/notebooks: {cache: false}
    metrics:
      - reports/${item.profile}/metrics.json: {cache: false}
