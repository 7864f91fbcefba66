vars: [dag_format: 2]
stages:
  # Writes a digest of the source that each stage imports. `viscoref init` leaves it out of its copy.
  code:
    cmd: viscoref stage code
    deps: [models, pipelines, stages, viscoref]
    outs: [outputs/code]
  acquire:
    cmd: viscoref stage acquire
    params: [acquire]
    deps: ["${acquire.folder}", outputs/code/acquire]
    outs: [outputs/acquire]
  ingest:
    cmd: viscoref stage ingest
    params: [ingest]
    deps: [outputs/acquire/files.parquet, outputs/code/ingest]
    outs: [outputs/ingest]
  analyse:
    cmd: viscoref stage analyse
    params: [analyse, select]
    deps: [outputs/ingest, outputs/code/analyse]
    outs: [outputs/analyse]
  select:
    cmd: viscoref stage select
    params: [select]
    deps: [outputs/ingest, outputs/analyse, outputs/code/select]
    outs: [outputs/select/dialogs, outputs/select/manifest.json, outputs/select/statistics.json]
    plots:
      - outputs/select/pronouns.json: {x: count, y: pronoun, template: bar_horizontal_sorted}
  options:
    cmd: viscoref stage options
    params: [options, run.dialog]
    deps: [outputs/ingest, outputs/code/options]
    outs: [outputs/options]
  detect:
    cmd: viscoref stage detect
    params: [detect]
    deps: [outputs/acquire/pictures.parquet, outputs/code/detect]
    outs: [outputs/detect]
  train_coref:
    foreach: ${run.coref}
    do:
      cmd: viscoref stage train_coref ${item}
      params: [train_coref, "variants.coref.${item}"]
      deps: [outputs/ingest, outputs/analyse, outputs/select/dialogs, outputs/detect,
             outputs/code/train_coref]
      outs: ["outputs/train_coref/${item}"]
  train_dialog:
    foreach: ${run.dialog}
    do:
      cmd: viscoref stage train_dialog ${item}
      params: [train_dialog, "variants.dialog.${item}"]
      deps: [outputs/options, outputs/analyse, outputs/detect, outputs/code/train_dialog]
      outs: ["outputs/train_dialog/${item}"]
  evaluate_coref:
    foreach: ${run.coref}
    do:
      cmd: viscoref stage evaluate_coref ${item}
      params: [evaluate_coref]
      deps: ["outputs/train_coref/${item}", outputs/acquire/pictures.parquet, outputs/ingest, outputs/detect,
             outputs/code/evaluate_coref]
      outs: ["outputs/evaluate/coref-${item}/details", "outputs/evaluate/coref-${item}/manifest.json",
             "outputs/evaluate/coref-${item}/scores.json"]
      plots:
        - outputs/evaluate/coref-${item}/loss.json: {x: step, y: loss}
        - outputs/evaluate/coref-${item}/validation.json: {x: step, y: f1}
        - outputs/evaluate/coref-${item}/visual_weight.json: {x: visual_weight, y: f1, template: scatter}
  evaluate_dialog:
    foreach: ${run.dialog}
    do:
      cmd: viscoref stage evaluate_dialog ${item}
      deps: ["outputs/train_dialog/${item}", outputs/options, outputs/ingest, outputs/analyse, outputs/detect,
             outputs/code/evaluate_dialog]
      outs: ["outputs/evaluate/dialog-${item}/details", "outputs/evaluate/dialog-${item}/manifest.json",
             "outputs/evaluate/dialog-${item}/scores.json"]
      plots:
        - outputs/evaluate/dialog-${item}/loss.json: {x: step, y: loss}
        - outputs/evaluate/dialog-${item}/validation.json: {x: step, y: mrr}
        - outputs/evaluate/dialog-${item}/recall.json: {x: k, y: recall}
        - outputs/evaluate/dialog-${item}/distance.json: {x: distance, y: attention}
        - outputs/evaluate/dialog-${item}/antecedents.json: {x: k, y: recall}
  baselines:
    cmd: viscoref stage baselines
    params: [evaluate_coref]
    deps: [outputs/ingest, outputs/options, outputs/code/baselines]
    outs: [outputs/evaluate/baselines/details, outputs/evaluate/baselines/manifest.json,
           outputs/evaluate/baselines/scores.json]
  seeds:
    cmd: viscoref stage seeds
    params: [run]
    deps: [outputs/evaluate, outputs/code/seeds]
    outs:
      - outputs/seeds: {persist: true}
  report:
    cmd: viscoref stage report
    params: [profile, run, variants, select, train_coref, train_dialog, evaluate_coref]
    deps: [outputs/acquire, outputs/ingest, outputs/analyse, outputs/select, outputs/options, outputs/detect,
           outputs/evaluate, outputs/seeds, outputs/code/report]
    outs: [outputs/report/index.html, outputs/report/differences.json, outputs/report/manifest.json]
    metrics: [outputs/report/headlines]
