# An edit to a stage's main source files reruns it. `viscoref init` leaves them out of its copy.
stages:
  acquire:
    cmd: viscoref stage acquire
    params: [acquire]
    deps: [stages/acquire.py, viscoref/_demo, viscoref/_formats/catalog.py, "${acquire.folder}"]
    outs: [outputs/acquire]
  ingest:
    cmd: viscoref stage ingest
    params: [ingest]
    deps: [stages/ingest.py, pipelines/ingest.py, viscoref/_formats, outputs/acquire/files.parquet]
    outs: [outputs/ingest]
  analyse:
    cmd: viscoref stage analyse
    params: [analyse]
    deps: [stages/analyse.py, pipelines/analyse.py, viscoref/_text, outputs/ingest]
    outs: [outputs/analyse]
  select:
    cmd: viscoref stage select
    params: [select]
    deps: [stages/select.py, pipelines/select.py, viscoref/_text, outputs/ingest, outputs/analyse]
    outs: [outputs/select/dialogs, outputs/select/manifest.json]
    metrics: [outputs/select/statistics.json]
    plots:
      - outputs/select/pronouns.json: {x: count, y: pronoun, template: bar_horizontal_sorted}
  options:
    cmd: viscoref stage options
    params: [options]
    deps: [stages/options.py, pipelines/option_pool.py, pipelines/ranking_splits.py, pipelines/dense_labels.py,
           outputs/ingest]
    outs: [outputs/options]
  detect:
    cmd: viscoref stage detect
    params: [detect]
    deps: [stages/detect.py, pipelines/detect.py, pipelines/region_store.py, models/detection,
           outputs/acquire/pictures.parquet]
    outs: [outputs/detect]
  train_coref:
    foreach: ${run.coref}
    do:
      cmd: viscoref stage train_coref ${item}
      params: [train_coref, "variants.coref.${item}"]
      deps: [stages/train_coref.py, pipelines/coref_data.py, pipelines/self_training.py, pipelines/training,
             pipelines/caption_guessing.py, models/base.py, models/coref, models/precision.py,
             outputs/ingest, outputs/analyse, outputs/select/dialogs, outputs/detect]
      outs: ["outputs/train_coref/${item}"]
  train_dialog:
    foreach: ${run.dialog}
    do:
      cmd: viscoref stage train_dialog ${item}
      params: [train_dialog, "variants.dialog.${item}"]
      deps: [stages/train_dialog.py, pipelines/training, pipelines/ranker_inputs.py, pipelines/answer_bank.py,
             models/base.py, models/dialog, models/precision.py, outputs/options, outputs/analyse, outputs/detect]
      outs: ["outputs/train_dialog/${item}"]
  evaluate_coref:
    foreach: ${run.coref}
    do:
      cmd: viscoref stage evaluate_coref ${item}
      params: [evaluate_coref]
      deps: [stages/evaluate_coref.py, pipelines/evaluation.py, pipelines/alignments.py, viscoref/_metrics,
             pipelines/corenlp_coref.py,
             "outputs/train_coref/${item}", outputs/ingest, outputs/detect]
      outs: ["outputs/evaluate/coref-${item}/details", "outputs/evaluate/coref-${item}/manifest.json"]
      metrics: ["outputs/evaluate/coref-${item}/scores.json"]
      plots:
        - outputs/evaluate/coref-${item}/loss.json: {x: step, y: loss}
        - outputs/evaluate/coref-${item}/validation.json: {x: step, y: f1}
        - outputs/evaluate/coref-${item}/visual_weight.json: {x: visual_weight, y: f1, template: scatter}
  evaluate_dialog:
    foreach: ${run.dialog}
    do:
      cmd: viscoref stage evaluate_dialog ${item}
      deps: [stages/evaluate_dialog.py, pipelines/evaluation.py, pipelines/attention_analyses.py, viscoref/_metrics,
             "outputs/train_dialog/${item}", outputs/options, outputs/ingest, outputs/analyse, outputs/detect]
      outs: ["outputs/evaluate/dialog-${item}/details", "outputs/evaluate/dialog-${item}/manifest.json"]
      metrics: ["outputs/evaluate/dialog-${item}/scores.json"]
      plots:
        - outputs/evaluate/dialog-${item}/loss.json: {x: step, y: loss}
        - outputs/evaluate/dialog-${item}/validation.json: {x: step, y: mrr}
        - outputs/evaluate/dialog-${item}/recall.json: {x: k, y: recall}
        - outputs/evaluate/dialog-${item}/distance.json: {x: distance, y: attention}
        - outputs/evaluate/dialog-${item}/antecedents.json: {x: k, y: recall}
  baselines:
    cmd: viscoref stage baselines
    params: [evaluate_coref]
    deps: [stages/baselines.py, pipelines/evaluation.py, models/coref/baseline.py, models/dialog/ranking.py,
           viscoref/_metrics, viscoref/_text, outputs/ingest, outputs/options]
    outs: [outputs/evaluate/baselines/details, outputs/evaluate/baselines/manifest.json]
    metrics: [outputs/evaluate/baselines/scores.json]
  report:
    cmd: viscoref stage report
    params: [profile, run, variants, select, train_coref, train_dialog, evaluate_coref]
    deps: [stages/report.py, viscoref/_report, viscoref/_results.py, viscoref/_comparisons.py, viscoref/_metrics,
           outputs/acquire, outputs/ingest, outputs/analyse, outputs/select, outputs/options, outputs/detect,
           outputs/evaluate]
    outs: [outputs/report]
