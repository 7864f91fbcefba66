# What the chats profile changes in params.yaml: the resolver alone, on your own labelled chats.
profile: chats
run: {dialog: []}
acquire: {source: folder, coco_objects: false}
train_coref:
  start_from: ready
  pointer_share: 1.0
  # The chats that come with viscoref keep it from forgetting what it knew.
  corpora: {own: 7, vispro: 1, vd-ref: 0, chats: 3}
  steps: 600
  batch_size: 8
  validate_every: 200
  learning_rate: 2.0e-4
  head_learning_rate: 2.0e-4
  average_share: 0.3
  dropout: 0.0
  protocols: [caption]
  further_antecedent_threshold: 0.7
  box_dialogs: 0
evaluate_coref: {protocols: [caption]}
