# What the ready profile changes in params.yaml: the two resolvers that come with the package.
profile: ready
run: {coref: [main, small], dialog: []}
acquire:
  source: download
  download_only: [train.vispro.1.1.jsonlines, val.vispro.1.1.jsonlines, test.vispro.1.1.jsonlines,
                  vd-ref.jsonlines, visdial_1.0_train.zip, annotations_trainval2014.zip, val2014.zip]
  download_pictures: true
detect: {short_side: 320}
train_coref:
  encoder: FacebookAI/roberta-base
  layers: null
  adapter_rank: 32
  pointer_share: 1.0
  corpora: {chats: 60, vispro: 7, vd-ref: 2, gum: 7, litbank: 2, gap: 12, winobias: 4, canard: 4, gecor: 2}
  dropout: 0.0
  steps: 2400
  batch_size: 8
  learning_rate: 6.0e-4
  head_learning_rate: 1.0e-3
  warmup_share: 0.04
  average_share: 0.15
  validate_every: 600
  protocols: [caption]
  keep_out_visdial: true
  box_dialogs: 0
  object_choice_dialogs: 20000
  visual_weight: 0.0
  further_antecedent_threshold: 0.7
variants:
  coref:
    small:
      encoder: sentence-transformers/all-MiniLM-L12-v2
      adapter_rank: 48
      steps: 3000
      learning_rate: 1.5e-3
      head_learning_rate: 2.0e-3
      validate_every: 1500
evaluate_coref: {protocols: [caption]}
