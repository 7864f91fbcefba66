# What the full profile changes in params.yaml: all the data and pictures, on GPUs.
profile: full
acquire: {source: download, download_pictures: true}
analyse: {backend: stanza}
options: {holdout_dialogs: 1000}
detect: {short_side: 800, picture_encoder: google/siglip-base-patch16-224}
train_coref:
  start_from: ready
  pointer_share: 0.3
  corpora: {own: 4, vispro: 4, vd-ref: 1, chats: 3}
  further_antecedent_threshold: 0.7
  # For the variants that don't start from `ready`.
  encoder: google-bert/bert-base-uncased
  layers: null
  freeze_word_embeddings: false
  steps: 6000
  batch_size: 8
  learning_rate: 1.0e-4
  head_learning_rate: 5.0e-4
  validate_every: 500
  vd_ref_share: 0.1
  max_phrase_words: 20
  caption_guess_dialogs: 50000
  pool_loss_weight: 1.0
  average_share: 0.5
train_dialog:
  encoder: google-bert/bert-base-uncased
  layers: null
  freeze_word_embeddings: false
  dropout: 0.1
  steps: 40000
  batch_size: 32
  learning_rate: 5.0e-5
  head_learning_rate: 2.0e-4
  validate_every: 2000
  options_per_round: 30
  hard_negatives: frequent
  hard_negative_share: 0.9
  option_separator: false
  mask_share: 0.1
  word_loss_weight: 1.0
  region_loss_weight: 1.0
  tag_loss_weight: 1.0
  picture_dropout: 0.1
  matcher_epochs: 2
  matcher_picture_epochs: 1
  matcher_share: 0.2
