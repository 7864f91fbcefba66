# What the quick profile changes in params.yaml: the resolver alone, on VisPro's three files, in minutes.
profile: quick
run: {dialog: []}
acquire:
  source: download
  download_only: [train.vispro.1.1.jsonlines, val.vispro.1.1.jsonlines, test.vispro.1.1.jsonlines]
  coco_objects: false
train_coref:
  layers: 3
  steps: 600
  validate_every: 200
  # `resolve` always reads the caption, and a step without the paper's pool takes far less time.
  protocols: [caption]
  box_dialogs: 0
evaluate_coref: {protocols: [caption]}
