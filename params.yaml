# Every setting that can change a result. docs/settings.md explains them, and the ones that can't.
format: 1
profile: demo

# The variants to train and score.
run:
  coref: [main]
  dialog: [main]
  seeds: 1                  # how many times to train each; scores are then a mean and spread

# A variant is what it changes in train_coref or train_dialog.
variants:
  coref:
    main: {}
    text_only: {visual_weight: 0.0}
    # The rows of Yu et al.'s Table 1. The first three need `viscoref fetch-corenlp`.
    deterministic: {system: corenlp_deterministic}
    statistical: {system: corenlp_statistical}
    deep_rl: {system: corenlp_neural}
    end_to_end: &published
      system: end_to_end
      visual_weight: 0.0
      protocols: [pool]
      decoding: links
      max_phrase_words: 20
      mention_loss_weight: 1.0
      scale_coarse_score: true
      vd_ref_share: 0.0
      object_dropout: 0.0
      self_training_share: 0.0
      dropout: 0.2
      head_learning_rate: 1.0e-3
      warmup_share: 0.0
      min_learning_rate_share: 0.6
      average_share: 0.0
    end_to_end_visual: {<<: *published, picture_vector: true}
    viscoref: {<<: *published, visual_weight: 0.4}
    nearest_agreeing: {system: nearest_agreeing}
  dialog:
    main: {}
    # The rows of Li and Moens's Table 1. c1_c2 is main without the word matcher, which the paper lacks.
    baseline: {tag_embedding: false, tag_loss_weight: 0.0, sentence_embedding: false, matcher_epochs: 0}
    tag_embedding_only: {tag_loss_weight: 0.0, sentence_embedding: false, matcher_epochs: 0}
    tag_loss_only: {tag_embedding: false, sentence_embedding: false, matcher_epochs: 0}
    c1: {sentence_embedding: false, matcher_epochs: 0}
    c2: {tag_embedding: false, tag_loss_weight: 0.0, matcher_epochs: 0}
    c1_c2: {matcher_epochs: 0}
    # The paper's form, with its schedule of 30,000 steps up and 40,000 down.
    cross: {attention: cross, warmup_share: 0.43, min_learning_rate_share: 0.1, matcher_epochs: 0}
    with_resolver: {resolver: outputs/train_coref/main}
    # That table's first three rows, from Das et al. 2017.
    lf: &recurrent
      system: late_fusion
      steps: 300
      batch_size: 8
      validate_every: 150
      learning_rate: 2.0e-4
      head_learning_rate: 6.0e-3
      warmup_share: 0.05
      options_per_round: 20
      hard_negatives: frequent
      hard_negative_share: 0.9
      matcher_epochs: 0
      resolver: null
    hre: {<<: *recurrent, system: hierarchical}
    mn: {<<: *recurrent, system: memory_network}
    # A pretrained vision-language model, which is scored but not trained.
    smolvlm:
      system: vision_language
      encoder: HuggingFaceTB/SmolVLM-256M-Instruct
      matcher_epochs: 0
      resolver: null

acquire:
  source: demo              # demo (generated), folder, or download (the official files)
  folder: data              # its files are used with every source
  download_pictures: false  # 21 GB
  download_only: null       # the names of the official files to fetch; null fetches all
  coco_objects: true        # read COCO's instances files (a download of 241 MB), for training dialogs
  urls: {}                  # official file name: another address for it
  demo:
    seed: 0
    train_pictures: 160
    evaluation_pictures: 40
    ranking_dialogs: 800
    coref_dialogs: 1000

ingest:
  max_rejected_share: 0.01

analyse:
  backend: lexicon          # lexicon, stanza or corenlp
  stanza_folder: null       # Stanza's models, if not in its default place

select:
  min_pronouns: 4
  max_pronouns: 10

options:
  seed: 0
  holdout_dialogs: 10       # taken out of train to choose the ranker's checkpoint
  max_train_dialogs: null

detect:
  backend: huggingface      # huggingface or torchvision
  model: facebook/detr-resnet-50
  weights: null             # torchvision only: a local weights file
  short_side: 256
  label_threshold: 0.7
  picture_encoder: null     # a SigLIP model, whose view of each picture the word matcher reads
  max_rejected_share: 0.01

train_coref:
  system: fine_tuned        # docs/settings.md lists the others
  encoder: sentence-transformers/all-MiniLM-L6-v2
  layers: 2                 # the encoder's first layers; null keeps them all
  freeze_word_embeddings: true
  dropout: 0.1
  precision: auto           # auto (bfloat16 where the hardware has it) or float32
  seed: 0
  steps: 220
  batch_size: 4             # dialogs a step, over all workers
  learning_rate: 1.5e-4
  head_learning_rate: 2.0e-3
  warmup_share: 0.1
  min_learning_rate_share: 0.0
  average_share: 0.0        # of the steps: the model gets the mean of the weights over that many last ones
  validate_every: 110
  protocols: [pool, caption]
  vd_ref_share: 0.3         # of the dialogs drawn, if there is a VD-Ref file
  chat_share: 0.5           # of the steps, if there are both your own chats and VisPro or VD-Ref
  start_from: null          # a trained resolver to go on from: a folder, an MLflow URI or a hub id
  keep_out_visdial: false   # also keep VisDial's val and test out, so that the ranker may use it
  max_phrase_words: 10
  visual_weight: 0.4
  decoding: clusters        # clusters, or links (the paper's: each mention's best antecedent)
  link_threshold: 0.35
  further_antecedent_threshold: 0.0 # `resolve` lists a pronoun's likeliest antecedent, and others from this probability
  type_loss_weight: 1.0
  self_training_share: 0.0  # of the steps, on dialogs that select picked and a teacher labelled
  teacher_steps: 200        # before `steps`
  teacher_encoder: null     # a larger one, to be distilled; null trains on from the teacher's weights
  caption_guess_dialogs: 0  # at most, from which it learns to guess a caption's words; for `pool`
  caption_guess_objects: true  # the guesser also reads the picture's objects
  alignment_loss_weight: 0.5   # teaches which object each phrase and pronoun stands for
  pool_loss_weight: 0.0     # teaches which of a pool's phrases are the caption's
  object_dropout: 0.1       # the share of training dialogs whose objects are hidden
  box_finder: google/owlvit-base-patch32  # finds boxes by their words; null gives the detector's box of a class
  box_dialogs: 200          # at most: VD-Ref's dialogs with a picture, kept out of training to score boxes on
  mention_loss_weight: 0.0  # for an end_to_end variant: teaches its mention scorer directly; the paper has 0
  scale_coarse_score: false # for an end_to_end variant: divides the bilinear score as attention does
  picture_vector: false     # for an end_to_end variant: add the whole picture's features to each pair
  glove: null               # for an end_to_end variant: a GloVe text file
  without_picture: text     # text or refuse

train_dialog:
  system: transformer       # docs/settings.md lists the others
  encoder: sentence-transformers/all-MiniLM-L6-v2
  layers: 2
  freeze_word_embeddings: true
  dropout: 0.0
  precision: auto
  seed: 0
  steps: 280
  batch_size: 2
  learning_rate: 2.0e-4
  head_learning_rate: 1.0e-3
  warmup_share: 0.1
  min_learning_rate_share: 0.0
  average_share: 0.0
  validate_every: 140
  attention: shared         # shared (one pass a dialog) or cross (the paper's: one pass an option)
  options_per_round: 12     # shared: the true answer and this many less one others
  hard_negatives: similar   # shared: their draw favours options similar to the true one, or frequent ones
  hard_negative_share: 0.6  # shared: how far
  option_separator: true    # shared: end each option in [SEP]
  samples_per_dialog: 8     # cross: of a true and a wrong answer for each round
  max_positions: 256
  mask_share: 0.05
  word_loss_weight: 0.02
  region_loss_weight: 0.1
  tag_loss_weight: 0.1      # with tag_embedding, the first constraint
  tag_embedding: true
  sentence_embedding: true  # the second constraint
  dense_steps: 0            # the last steps, spent on VisDial's dense training labels
  picture_dropout: 0.0      # the share of training dialogs whose picture is hidden
  resolver: null            # a resolver's folder, to add each question's antecedents to it
  matcher_epochs: 0         # passes of the word matcher over the training dialogs; 0 leaves it out
  matcher_picture_epochs: 2 # its passes over those that have a picture
  matcher_share: 0.5        # of the score from the text; the transformer has the rest
  shortlist: null           # in prediction the transformer reads only this many of the matcher's best
  recurrent_width: 128      # of the LSTMs in lf, hre and mn
  recurrent_layers: 1
  without_picture: text

evaluate_coref:
  protocols: [pool, caption]
