# What the chats profile changes in params.yaml: the resolver alone, on your own labelled chats.
profile: chats
run: {dialog: []}
acquire: {source: folder, coco_objects: false}
train_coref:
  layers: null
  steps: 1000
  # A chat is usually far shorter than a VisPro dialog, so a step can take more of them.
  batch_size: 16
  average_share: 0.5
  validate_every: 250
  protocols: [caption]
  further_antecedent_threshold: 0.7
  box_dialogs: 0
evaluate_coref: {protocols: [caption]}
