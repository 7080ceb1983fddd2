# Edit, then run `dvc repro`. docs/settings.md describes every key.

profile: demo # demo: simulated, minutes. quick: real data, shortened. paper: real data, in full.
studies: [didam]
device: auto # or cpu, cuda
cwru_healthy_files: [97] # 97 to 100 were recorded at 0 to 3 hp

# A study, as its paper ran it. Its own model has the study's name.
didam:
  datasets: [cwru, mfpt]
  baselines: [wdcnn]
  regimes: [matched, augmented] # or clean. Baselines and ablations use the first.
  snr_db: [-10, -8, -6, -4, -2, 0]
  augment_snr_db: [-10, 0] # the range that `augmented` trains on
  compare_on: first # baselines and ablations run on the first data set, or on all
  windows: {length: 1024, train: 560, validation: 80, test: 240} # per class
  seeds: 3
  epochs: 100
  batch_size: 128
  learning_rate: 0.001

# Constructor options, for a model wherever it runs.
models:
  didam: {low_weight: 0.25, high_weight: 0.75} # NALF's weights

# Variants of a study's own model: a name, and the options that differ.
ablations:
  didam: # the paper's Models 1 to 4
    neither: {attention: false, nalf: false}
    attention_only: {nalf: false}
    nalf_only: {attention: false}
    both: {attention: true, nalf: true}

# A profile replaces only the keys that it names.
profiles:
  demo:
    didam:
      datasets: [sim_bearing]
      compare_snr_db: [-4] # baselines and ablations at this SNR only
      windows: {train: 100, validation: 20, test: 50}
      seeds: 1
      epochs: 8
      batch_size: 32
  quick:
    didam: {compare_snr_db: [-8], seeds: 1, epochs: 15}
  paper: {}
