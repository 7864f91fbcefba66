# What the quick profile changes in params.yaml: the resolver alone, on VisPro's three files, in minutes.
profile: quick
run: {dialog: []}
acquire:
  source: download
  download_only: [train.vispro.1.1.jsonlines, val.vispro.1.1.jsonlines, test.vispro.1.1.jsonlines]
  coco_objects: false
train_coref:
  start_from: ready
  pointer_share: 1.0
  corpora: {own: 4, vispro: 4, vd-ref: 1, chats: 3}
  steps: 100
  batch_size: 8
  validate_every: 100
  learning_rate: 1.0e-4
  head_learning_rate: 1.0e-4
  dropout: 0.0
  protocols: [caption]
  further_antecedent_threshold: 0.7
  box_dialogs: 0
evaluate_coref: {protocols: [caption]}
