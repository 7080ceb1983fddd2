# Edit, then run `dvc repro`. docs/settings.md describes every key.

profile: demo # demo: simulated, minutes. quick: real data, shortened. paper: real data, in full.
studies: [msdcan, didam, mcvsattn] # list one to run it alone, or add a study of your own
beyond: auto # [rotornet, robustness, transfer] when all three studies run, and otherwise []
reuse_published: false # true takes the runs in reports/paper/runs/ in place of training them again
train_missing: true # false trains nothing; a list of names trains only those models
device: auto # or cpu, cuda, cuda_eager
cluster: null # or a dask scheduler's address, such as tcp://10.0.0.5:8786
cwru_healthy_files: [97] # 97 to 100 were recorded at 0 to 3 hp
manifests: {} # your own recordings, as {my_rig: manifests/my_rig.csv}; then list my_rig in `datasets`

# Each study, as its paper ran it. Its keys are the keywords of `rl.evaluate`.
# Where the profile, further down, names the same key, the profile's value counts.
msdcan:
  model: msdcan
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
  model: didam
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
  model: mcvsattn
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

# A study of your own: add its name to `studies`. A list sweeps a setting.
# my_study:
#   model: my_model:Net # the class Net in my_model.py, beside this file
#   datasets: [sim_bearing]
#   baselines: [wdcnn]
#   windows: {train: [5, 20, 80]}

rotornet: # its ablations, at the harshest SNR of DIDAM's study
  model: rotornet
  part_of: didam
  recipe: rotornet
  datasets: [cwru, mfpt]
  regimes: [matched]
  snr_db: [-10]
  compare_on: all
  compare_snr_db: null

robustness:
  model: [msdcan, didam, mcvsattn, wdcnn, {model: rotornet, recipe: [rotornet, standard]}]
  datasets: [cwru]
  snr_db: [-6]
  windows: {length: 1024, train: 560, validation: 80, test: 240}
  seeds: 3
  steps: 2000
  batch_size: 128
  learning_rate: 0.001
  experiments: # each changes some of the keys above; null leaves one out
    regimes: {regimes: [clean, matched]}
    other_noise:
      regimes: [augmented]
      train_noise: [white, mix]
      test_noise: [white, pink, impulsive, dispersed, machine]
    recipe_matched: {recipe: rotornet, regimes: [matched]}
    recipe_augmented:
      {recipe: rotornet, regimes: [augmented], test_noise: [white, pink, impulsive, dispersed, machine]}
    leakage: {protocol: shuffled, regimes: [matched], train_noise: [white, shared]}
    unseen_load: {protocol: unseen_load, regimes: [clean], snr_db: [clean]}
    unseen_speed: {protocol: unseen_speed, datasets: [hit_sm], regimes: [clean], snr_db: [clean]}
    unseen_bearing: # each seed is another split of the bearings
      {protocol: unseen_bearing, datasets: [cwru_ends], regimes: [clean], snr_db: [clean],
       windows: {seconds: 1, train: 160, validation: 0, test: 80}, batch_size: 16, seeds: 5,
       baselines: {envelope: {seeds: 100}}}

transfer: # each target is left out in turn, and the other sources train
  model: [msdcan, didam, mcvsattn, wdcnn, {model: rotornet, recipe: rotornet},
          {model: envelope, resample: [false, true]}]
  source: [cwru, mfpt, hit_sm, hit_self, ims2]
  target: [cwru, mfpt, hit_sm, hit_self, ims2]
  labels: first_word # so "inner 0.007" is "inner"
  regimes: [clean]
  windows: {turns: 30, length: 1024, train: 750, validation: 0, test: 50}
  seeds: 3
  steps: 600
  batch_size: 64
  learning_rate: 0.001
  experiments: # a model that reads orders needs no common rate, and is run with and without one
    real: {}
    adapted: {model: wdcnn, adaptation: [dann, coral, mmd]}
    simulated:
      {model: [wdcnn, {model: envelope, resample: [false, true]}], variant: simulation_only,
       source: [sim_machines]}
    both:
      {model: [wdcnn, {model: envelope, resample: [false, true]}], variant: with_simulation,
       source: [cwru, mfpt, hit_sm, hit_self, ims2, sim_machines]}
    ordernet_real: {model: ordernet, learning_rate: 0.003, resample: [false, true], variant: real_only}
    ordernet_simulated:
      {model: ordernet, learning_rate: 0.003, resample: [false, true], variant: simulation_only,
       source: [sim_machines]}
    ordernet_both:
      {model: ordernet, learning_rate: 0.003, resample: [false, true],
       source: [cwru, mfpt, hit_sm, hit_self, ims2, sim_machines]}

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
    rotornet: {datasets: [sim_bearing]}
    robustness:
      datasets: [sim_bearing]
      snr_db: [0]
      augment_snr_db: [-4, 4]
      windows: {train: 40, validation: 0, test: 20}
      seeds: 1
      steps: 30
      batch_size: 16
      experiments:
        unseen_speed: {datasets: [sim_speeds]}
        unseen_bearing:
          {datasets: [sim_bearing], windows: {train: 12, test: 6}, batch_size: 4, seeds: 1,
           baselines: {envelope: {seeds: 3}}}
    transfer:
      {model: [wdcnn, envelope], source: [{dataset: sim_speeds, rpm: [1200]}], target: [sim_bearing],
       windows: {train: 40, test: 12}, seeds: 1, steps: 60, batch_size: 16,
       experiments: {simulated: null, both: null, ordernet_simulated: null, ordernet_both: null}}
  quick:
    msdcan: {compare_snr_db: [5], seeds: 1, rotornet: {batch_size: 32}}
    didam:
      {datasets: [cwru, mfpt], compare_snr_db: [-8], seeds: 1, epochs: 15,
       rotornet: {steps: 300, batch_size: 64}}
    mcvsattn: {seeds: 1, epochs: 15, rotornet: {steps: 300, batch_size: 64}}
    robustness:
      {seeds: 1, steps: 200, batch_size: 64, windows: {train: 280, validation: 0, test: 120},
       experiments: {unseen_bearing: {batch_size: 4, seeds: 1, baselines: {envelope: {seeds: 10}}}}}
    transfer: {seeds: 1, steps: 200, windows: {train: 250}}
  paper: {}
