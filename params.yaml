# Every setting that can change a result, the likeliest first. docs/settings.md explains them.
format: 2
profile: demo

# The variants to train and score.
run:
  coref: [main]
  dialog: [main]
  seeds: 1                  # how many times to train each; scores are then a mean and spread

# A variant is what it changes in train_coref or train_dialog.
# `viscoref run` writes a built-in one here, such as text_only or c1, once you list it above.
variants:
  coref:
    main: {}
  dialog:
    main: {}

acquire:
  source: demo              # demo (generated), folder, or download (the official files)
  folder: data              # its files are used with every source
  download_pictures: false  # 21 GB
  download_only: null       # the names of the official files to fetch; null fetches all
  coco_objects: true        # read COCO's instances files (a download of 241 MB), for training dialogs
  urls: {}                  # official file or open corpus: another address for it
  keys: {}                  # for your own dialogs, as --key: {text: comment, id: case}
  demo:
    seed: 0
    train_pictures: 160
    evaluation_pictures: 40
    ranking_dialogs: 800
    coref_dialogs: 1000

train_coref:
  system: fine_tuned        # docs/settings.md lists the others
  encoder: sentence-transformers/all-MiniLM-L6-v2
  layers: 2                 # the encoder's first layers; null keeps them all
  start_from: null          # a trained resolver to go on from: a folder, an MLflow URI or a hub id
  steps: 220
  batch_size: 4             # dialogs a step, over all workers
  validate_every: 110
  learning_rate: 1.5e-4
  head_learning_rate: 2.0e-3
  seed: 0
  # These are read when the model is used, so changing them doesn't train it again.
  further_antecedent_threshold: 0.0  # a pronoun lists its likeliest antecedent, and others from this probability
  box_finder: google/owlvit-base-patch32  # finds boxes by their words; null gives the detector's box of a class
  # The pointer, which reads text as it was written
  pointer_share: 0.0        # of the steps; the others train VisCoref's heads
  corpora: {vispro: 1.0, vd-ref: 0.5, own: 1.0}  # each with its share
  adapter_rank: null        # train only LoRA matrices of this rank, and not the encoder's own weights
  # Links
  link_threshold: 0.35
  visual_weight: 0.4
  decoding: clusters        # clusters, or links (the paper's: each mention's best antecedent)
  max_phrase_words: 10
  # Training data
  protocols: [pool, caption]
  chat_share: 0.5           # of the steps, if there are both your own chats and VisPro or VD-Ref
  vd_ref_share: 0.3         # of the dialogs drawn, if there is a VD-Ref file
  without_picture: text     # text or refuse
  keep_out_visdial: false   # also keep VisDial's val and test out, so that the ranker may use it
  box_dialogs: 200          # at most: VD-Ref's dialogs with a picture, kept out of training to score boxes on
  self_training_share: 0.0  # of the steps, on dialogs that select picked and a teacher labelled
  teacher_steps: 200        # before `steps`
  teacher_encoder: null     # a larger one, to be distilled; null trains on from the teacher's weights
  caption_guess_dialogs: 0  # at most, from which it learns to guess a caption's words; for `pool`
  caption_guess_objects: true  # the guesser also reads the picture's objects
  object_choice_dialogs: 0  # at most, from which it learns to name what only a picture shows; 0 keeps start_from's
  # Optimisation
  type_loss_weight: 1.0
  alignment_loss_weight: 0.5   # teaches which object each phrase and pronoun stands for
  pool_loss_weight: 0.0     # teaches which of a pool's phrases are the caption's
  object_dropout: 0.1       # the share of training dialogs whose objects are hidden
  dropout: 0.1
  freeze_word_embeddings: true
  warmup_share: 0.1
  min_learning_rate_share: 0.0
  average_share: 0.0        # of the steps: the model gets the mean of the weights over that many last ones
  precision: auto           # auto (bfloat16 where the hardware has it) or float32

evaluate_coref:
  protocols: [pool, caption]

train_dialog:
  system: transformer       # docs/settings.md lists the others
  encoder: sentence-transformers/all-MiniLM-L6-v2
  layers: 2
  steps: 280
  batch_size: 2
  validate_every: 140
  learning_rate: 2.0e-4
  head_learning_rate: 1.0e-3
  seed: 0
  max_positions: 256
  without_picture: text
  resolver: null            # a resolver's folder, to add each question's antecedents to it
  # The word matcher
  matcher_epochs: 0         # its passes over the training dialogs; 0 leaves it out
  matcher_picture_epochs: 2 # its passes over those that have a picture
  matcher_share: 0.5        # of the score from the text; the transformer has the rest
  shortlist: null           # in prediction the transformer reads only this many of the matcher's best
  # Options
  attention: shared         # shared (one pass a dialog) or cross (the paper's: one pass an option)
  options_per_round: 12     # shared: the true answer and this many less one others
  hard_negatives: similar   # shared: their draw favours options similar to the true one, or frequent ones
  hard_negative_share: 0.6  # shared: how far
  option_separator: true    # shared: end each option in [SEP]
  samples_per_dialog: 8     # cross: of a true and a wrong answer for each round
  dense_steps: 0            # the last steps, spent on VisDial's dense training labels
  # Optimisation
  tag_embedding: true
  tag_loss_weight: 0.1      # with tag_embedding, the first constraint
  sentence_embedding: true  # the second constraint
  mask_share: 0.05
  word_loss_weight: 0.02
  region_loss_weight: 0.1
  picture_dropout: 0.0      # the share of training dialogs whose picture is hidden
  dropout: 0.0
  freeze_word_embeddings: true
  warmup_share: 0.1
  min_learning_rate_share: 0.0
  average_share: 0.0
  precision: auto

options:
  max_train_dialogs: null   # of VisDial's; your own are all used
  holdout_dialogs: 10       # taken out of train to choose the ranker's checkpoint
  seed: 0

detect:
  backend: huggingface      # huggingface or torchvision
  model: facebook/detr-resnet-50
  weights: null             # torchvision only: a local weights file
  short_side: 256
  label_threshold: 0.7
  picture_encoder: null     # a SigLIP model, whose embedding of each picture the word matcher reads
  max_rejected_share: 0.01

analyse:
  backend: lexicon          # lexicon, stanza or corenlp
  stanza_folder: null       # Stanza's models, if not in its default place

select:
  min_pronouns: 4
  max_pronouns: 10

ingest:
  max_rejected_share: 0.01
