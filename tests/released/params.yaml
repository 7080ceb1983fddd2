# Edit, then run `dvc repro`. docs/settings.md describes every key.

profile: demo # demo: simulated, minutes. quick: real data, shortened. paper: real data, in full.
studies: [msdcan, didam, mcvsattn] # list one to run it alone
beyond: auto # [rotornet, robustness] when all three studies run, and otherwise []; or list your own
reuse_published: false # true takes the runs in reports/paper/runs/ in place of training them again
train_missing: true # false trains nothing, and reports on the runs that are there
device: auto # or cpu, cuda
cluster: null # or a dask scheduler's address, such as tcp://10.0.0.5:8786
cwru_healthy_files: [97] # 97 to 100 were recorded at 0 to 3 hp
manifests: {} # your own recordings, as {my_rig: manifests/my_rig.csv}; then list my_rig in `datasets`

# Each study, as its paper ran it. Its own model has the study's name.
# Where the profile, further down, names the same key, the profile's value counts.
msdcan:
  datasets: [cwru, phm09] # add xjtu for the paper's gears: see docs/data.md
  cwru_loads_hp: [0]
  baselines: [cnn, transformer, svm, bpnn]
  regimes: [matched] # or clean, augmented. Baselines and ablations use the first.
  snr_db: [clean, 15, 10, 5]
  augment_snr_db: [5, 30] # the range that `augmented` trains on
  windows: # per class
    {length: 1024, train: 20, validation: 0, test: 100, overlap: 0.3,
     length_for: {xjtu: 2048, phm09: 2048, sim_gear: 2048}}
  seeds: 10
  epochs: 40
  batch_size: 32
  learning_rate: 0.0001
  weight_decay: 0.0001
  clip_norm: 1.0
  patience: 5
  rotornet: {steps: 300, surrogates: false} # it joins with its own recipe; null leaves it out

didam:
  datasets: [cwru, mfpt, mfpt15]
  baselines: [wdcnn, mcnn_lstm, amfcn, mel_cnn, drsn, idrsn, rddan]
  regimes: [matched, augmented]
  snr_db: [-10, -8, -6, -4, -2, 0]
  augment_snr_db: [-10, 0]
  compare_on: first # baselines and ablations run on the first data set only
  windows: {length: 1024, train: 560, validation: 80, test: 240}
  seeds: 3
  epochs: 100
  batch_size: 128
  learning_rate: 0.001
  rotornet: {steps: 8000}

mcvsattn:
  datasets: [hit_sm, sim_sweep] # add thu and hust for the paper's: see docs/data.md
  baselines: [cnn, wdcnn, resnet18, mfacn, cnn_transformer]
  regimes: [clean]
  snr_db: [clean]
  augment_snr_db: [5, 30]
  windows: {length: 1024, train: 180, validation: 30, test: 90}
  seeds: 10
  epochs: 200
  batch_size: 64
  learning_rate: 0.001
  rotornet: {steps: 2000}

robustness:
  models: [msdcan, didam, mcvsattn, wdcnn, rotornet]
  datasets: {noise: cwru, unseen_load: cwru, unseen_speed: hit_sm, unseen_bearing: cwru_ends}
  snr_db: -6
  windows: {length: 1024, train: 560, validation: 80, test: 240}
  bearings: {train: 160, test: 80, splits: 100, network_splits: 5, batch_size: 16} # 1 s windows
  seeds: 3
  steps: 2000
  batch_size: 128
  learning_rate: 0.001

# Constructor options, for a model wherever it runs.
models:
  didam: {low_weight: 0.25, high_weight: 0.75} # NALF's weights

# Variants of a study's own model, and of RotorNet: a name, and the options that differ.
ablations:
  msdcan:
    no_domain_features: {domain_features: false}
    no_multi_scale: {multi_scale: false}
    no_attention: {attention: false}
    real_tokens: {tokens: true} # ours, not the paper's
  didam: # the paper's Models 1 to 4
    neither: {attention: false, nalf: false}
    attention_only: {nalf: false}
    nalf_only: {attention: false}
    both: {attention: true, nalf: true}
  mcvsattn:
    a_plain_convolution: {first_layer: plain}
    b_no_attention: {channel_attention: false, spatial_attention: false}
    c_channel_only: {spatial_attention: false}
    d_spatial_only: {channel_attention: false}
    e_frozen_chirplets: {first_layer: frozen}
  rotornet:
    no_spectrum: {spectrum: false}
    no_bursts: {bursts: false}
    no_templates: {templates: 0}
    no_surrogates: {surrogates: false}
    adamw_only: {muon: false}

# A profile replaces only the keys that it names.
# compare_snr_db runs baselines and ablations at those SNRs alone.
profiles:
  demo:
    msdcan:
      {datasets: [sim_gear], compare_snr_db: [5], seeds: 1, windows: {test: 50},
       rotornet: {steps: 60, batch_size: 32}}
    didam:
      {datasets: [sim_bearing], compare_snr_db: [0], seeds: 1, epochs: 8, batch_size: 32,
       windows: {train: 100, validation: 20, test: 40}, rotornet: {steps: 120, batch_size: 32}}
    mcvsattn:
      {datasets: [sim_sweep], seeds: 1, epochs: 8, batch_size: 32,
       windows: {train: 60, validation: 20, test: 40}, rotornet: {steps: 120, batch_size: 32}}
    robustness:
      datasets:
        {noise: sim_bearing, unseen_load: sim_bearing, unseen_speed: sim_speeds,
         unseen_bearing: sim_bearing}
      snr_db: 0
      augment_snr_db: [-4, 4]
      windows: {train: 40, validation: 0, test: 20}
      bearings: {train: 12, test: 6, splits: 3, network_splits: 1, batch_size: 4}
      seeds: 1
      steps: 30
      batch_size: 16
  quick:
    msdcan: {compare_snr_db: [5], seeds: 1, rotornet: {batch_size: 32}}
    didam:
      {datasets: [cwru, mfpt], compare_snr_db: [-8], seeds: 1, epochs: 15,
       rotornet: {steps: 300, batch_size: 64}}
    mcvsattn: {seeds: 1, epochs: 15, rotornet: {steps: 300, batch_size: 64}}
    robustness:
      {seeds: 1, steps: 200, batch_size: 64, windows: {train: 280, validation: 0, test: 120},
       bearings: {splits: 10, network_splits: 1, batch_size: 4}}
  paper: {}
