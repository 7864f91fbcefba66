# What the cpu profile changes in params.yaml: real data on a laptop.
profile: cpu
acquire: {source: download}
options: {holdout_dialogs: 60, max_train_dialogs: 20000}
detect: {short_side: 320, picture_encoder: google/siglip-base-patch16-224}
train_coref:
  start_from: ready
  layers: null
  pointer_share: 0.1
  corpora: {own: 4, vispro: 4, vd-ref: 1, chats: 3}
  steps: 1000
  caption_guess_dialogs: 20000
  pool_loss_weight: 1.0
  average_share: 0.4
  keep_out_visdial: true
  learning_rate: 2.0e-4
  head_learning_rate: 1.0e-3
  dropout: 0.0
  validate_every: 500
  further_antecedent_threshold: 0.7
train_dialog:
  layers: null
  steps: 3600
  batch_size: 4
  learning_rate: 1.0e-4
  options_per_round: 6
  hard_negatives: frequent
  hard_negative_share: 0.9
  option_separator: false
  mask_share: 0.02
  tag_loss_weight: 0.02
  validate_every: 1200
  word_loss_weight: 0.0
  matcher_epochs: 2
  shortlist: 40
