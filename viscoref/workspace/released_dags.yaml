# The stages that each release gave a workspace, the latest first. A user's edits are what differs from them.
second:
  acquire: &acquire
    params: [acquire]
    deps: ["${acquire.folder}"]
    outs: [outputs/acquire]
  ingest: &ingest
    params: [ingest]
    deps: [outputs/acquire/files.parquet]
    outs: [outputs/ingest]
  analyse:
    params: [analyse, select]
    deps: [outputs/ingest]
    outs: [outputs/analyse]
  select:
    params: [select]
    deps: [outputs/ingest, outputs/analyse]
    outs: [outputs/select/dialogs, outputs/select/manifest.json, outputs/select/statistics.json]
    plots: [{outputs/select/pronouns.json: {x: count, y: pronoun, template: bar_horizontal_sorted}}]
  options:
    params: [options, run.dialog]
    deps: [outputs/ingest]
    outs: [outputs/options]
  detect: &detect
    params: [detect]
    deps: [outputs/acquire/pictures.parquet]
    outs: [outputs/detect]
  train_coref: &train_coref
    params: [train_coref, "variants.coref.${item}"]
    deps: [outputs/ingest, outputs/analyse, outputs/select/dialogs, outputs/detect]
    outs: ["outputs/train_coref/${item}"]
  train_dialog: &train_dialog
    params: [train_dialog, "variants.dialog.${item}"]
    deps: [outputs/options, outputs/analyse, outputs/detect]
    outs: ["outputs/train_dialog/${item}"]
  evaluate_coref:
    params: [evaluate_coref]
    deps: ["outputs/train_coref/${item}", outputs/acquire/pictures.parquet, outputs/ingest, outputs/detect]
    outs: ["outputs/evaluate/coref-${item}/details", "outputs/evaluate/coref-${item}/manifest.json",
      "outputs/evaluate/coref-${item}/scores.json"]
    plots: [{"outputs/evaluate/coref-${item}/loss.json": {x: step, y: loss}},
      {"outputs/evaluate/coref-${item}/validation.json": {x: step, y: f1}},
      {"outputs/evaluate/coref-${item}/visual_weight.json": {x: visual_weight, y: f1, template: scatter}}]
  evaluate_dialog:
    deps: ["outputs/train_dialog/${item}", outputs/options, outputs/ingest, outputs/analyse, outputs/detect]
    outs: ["outputs/evaluate/dialog-${item}/details", "outputs/evaluate/dialog-${item}/manifest.json",
      "outputs/evaluate/dialog-${item}/scores.json"]
    plots: [{"outputs/evaluate/dialog-${item}/loss.json": {x: step, y: loss}},
      {"outputs/evaluate/dialog-${item}/validation.json": {x: step, y: mrr}},
      {"outputs/evaluate/dialog-${item}/recall.json": {x: k, y: recall}},
      {"outputs/evaluate/dialog-${item}/distance.json": {x: distance, y: attention}},
      {"outputs/evaluate/dialog-${item}/antecedents.json": {x: k, y: recall}}]
  baselines:
    params: [evaluate_coref]
    deps: [outputs/ingest, outputs/options]
    outs: [outputs/evaluate/baselines/details, outputs/evaluate/baselines/manifest.json,
      outputs/evaluate/baselines/scores.json]
  seeds:
    params: [run]
    deps: [outputs/evaluate]
    outs: [{outputs/seeds: {persist: true}}]
  report:
    params: [profile, run, variants, select, train_coref, train_dialog, evaluate_coref]
    deps: [outputs/acquire, outputs/ingest, outputs/analyse, outputs/select, outputs/options, outputs/detect,
      outputs/evaluate, outputs/seeds]
    outs: [outputs/report/index.html, outputs/report/differences.json, outputs/report/manifest.json]
    metrics: [outputs/report/headlines]
first:
  acquire: *acquire
  ingest: *ingest
  analyse:
    params: [analyse]
    deps: [outputs/ingest]
    outs: [outputs/analyse]
  select:
    params: [select]
    deps: [outputs/ingest, outputs/analyse]
    outs: [outputs/select/dialogs, outputs/select/manifest.json]
    metrics: [outputs/select/statistics.json]
    plots: [{outputs/select/pronouns.json: {x: count, y: pronoun, template: bar_horizontal_sorted}}]
  options:
    params: [options]
    deps: [outputs/ingest]
    outs: [outputs/options]
  detect: *detect
  train_coref: *train_coref
  train_dialog: *train_dialog
  evaluate_coref:
    params: [evaluate_coref]
    deps: ["outputs/train_coref/${item}", outputs/ingest, outputs/detect]
    outs: ["outputs/evaluate/coref-${item}/details", "outputs/evaluate/coref-${item}/manifest.json"]
    metrics: ["outputs/evaluate/coref-${item}/scores.json"]
    plots: [{"outputs/evaluate/coref-${item}/loss.json": {x: step, y: loss}},
      {"outputs/evaluate/coref-${item}/validation.json": {x: step, y: f1}},
      {"outputs/evaluate/coref-${item}/visual_weight.json": {x: visual_weight, y: f1, template: scatter}}]
  evaluate_dialog:
    deps: ["outputs/train_dialog/${item}", outputs/options, outputs/ingest, outputs/analyse, outputs/detect]
    outs: ["outputs/evaluate/dialog-${item}/details", "outputs/evaluate/dialog-${item}/manifest.json"]
    metrics: ["outputs/evaluate/dialog-${item}/scores.json"]
    plots: [{"outputs/evaluate/dialog-${item}/loss.json": {x: step, y: loss}},
      {"outputs/evaluate/dialog-${item}/validation.json": {x: step, y: mrr}},
      {"outputs/evaluate/dialog-${item}/recall.json": {x: k, y: recall}},
      {"outputs/evaluate/dialog-${item}/distance.json": {x: distance, y: attention}},
      {"outputs/evaluate/dialog-${item}/antecedents.json": {x: k, y: recall}}]
  baselines:
    params: [evaluate_coref]
    deps: [outputs/ingest, outputs/options]
    outs: [outputs/evaluate/baselines/details, outputs/evaluate/baselines/manifest.json]
    metrics: [outputs/evaluate/baselines/scores.json]
  report:
    params: [profile, run, variants, select, train_coref, train_dialog, evaluate_coref]
    deps: [outputs/acquire, outputs/ingest, outputs/analyse, outputs/select, outputs/options, outputs/detect,
      outputs/evaluate]
    outs: [outputs/report]
