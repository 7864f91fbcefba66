# A stage depends on its inputs, and then on the source that it imports; tests/stages/test_dependencies.py checks
# those lists. `viscoref init` leaves the source out of its copy.
stages:
  acquire:
    cmd: viscoref stage acquire
    params: [acquire]
    deps: ["${acquire.folder}",
           pipelines/data/download.py, pipelines/data/file_lists.py, pipelines/data/sources.py, stages/acquire.py,
           viscoref/core/files.py, viscoref/core/json_stream.py, viscoref/core/manifest.py, viscoref/core/pictures.py,
           viscoref/core/rejects.py, viscoref/core/settings.py, viscoref/core/streams.py, viscoref/corpora,
           viscoref/demo, viscoref/dialogs, viscoref/english]
    outs: [outputs/acquire]
  ingest:
    cmd: viscoref stage ingest
    params: [ingest]
    deps: [outputs/acquire/files.parquet,
           pipelines/data/file_lists.py, pipelines/data/ingest.py, pipelines/data/ingest_parts.py,
           pipelines/data/string_buckets.py, pipelines/data/visdial_cutting.py, stages/ingest.py,
           viscoref/core/files.py, viscoref/core/json_stream.py, viscoref/core/manifest.py, viscoref/core/pictures.py,
           viscoref/core/rejects.py, viscoref/core/settings.py, viscoref/core/streams.py, viscoref/corpora,
           viscoref/dialogs, viscoref/english]
    outs: [outputs/ingest]
  analyse:
    cmd: viscoref stage analyse
    params: [analyse, select]
    deps: [outputs/ingest,
           models/gpu.py, pipelines/data/analyse.py, pipelines/data/parsed_strings.py, pipelines/data/string_buckets.py,
           stages/analyse.py, viscoref/core/files.py, viscoref/core/json_stream.py, viscoref/core/rejects.py,
           viscoref/core/settings.py, viscoref/core/streams.py, viscoref/corpora, viscoref/dialogs, viscoref/english]
    outs: [outputs/analyse]
  select:
    cmd: viscoref stage select
    params: [select]
    deps: [outputs/ingest, outputs/analyse,
           pipelines/data/select.py, stages/select.py, viscoref/core/files.py, viscoref/core/json_stream.py,
           viscoref/core/rejects.py, viscoref/core/settings.py, viscoref/core/streams.py, viscoref/corpora,
           viscoref/dialogs, viscoref/english]
    outs: [outputs/select/dialogs, outputs/select/manifest.json, outputs/select/statistics.json]
    plots:
      - outputs/select/pronouns.json: {x: count, y: pronoun, template: bar_horizontal_sorted}
  options:
    cmd: viscoref stage options
    params: [options, run.dialog]
    deps: [outputs/ingest,
           pipelines/data/dense_labels.py, pipelines/data/option_pool.py, pipelines/data/ranking_splits.py,
           stages/options.py, viscoref/core/files.py, viscoref/core/json_stream.py, viscoref/core/rejects.py,
           viscoref/core/settings.py, viscoref/core/streams.py, viscoref/corpora, viscoref/dialogs, viscoref/english]
    outs: [outputs/options]
  detect:
    cmd: viscoref stage detect
    params: [detect]
    deps: [outputs/acquire/pictures.parquet,
           models/cpu.py, models/gpu.py, models/hub.py, models/precision.py, models/vision/anchored.py,
           models/vision/detector.py, models/vision/detr.py, models/vision/load.py, models/vision/margins.py,
           models/vision/picture_encoder.py, models/vision/regions.py, models/vision/weights.py,
           pipelines/data/detect.py, pipelines/data/file_lists.py, pipelines/data/region_store.py, stages/detect.py,
           viscoref/core/files.py, viscoref/core/json_stream.py, viscoref/core/manifest.py, viscoref/core/pictures.py,
           viscoref/core/rejects.py, viscoref/core/settings.py, viscoref/core/streams.py, viscoref/corpora,
           viscoref/dialogs, viscoref/english]
    outs: [outputs/detect]
  train_coref:
    foreach: ${run.coref}
    do:
      cmd: viscoref stage train_coref ${item}
      params: [train_coref, "variants.coref.${item}"]
      deps: [outputs/ingest, outputs/analyse, outputs/select/dialogs, outputs/detect,
             models/base.py, models/coref, models/cpu.py, models/encoders, models/gpu.py, models/hub.py, models/own.py,
             models/precision.py, models/vision/regions.py, models/weights_file.py, pipelines/data/coref_data.py,
             pipelines/data/option_pool.py, pipelines/data/ranking_splits.py, pipelines/data/region_store.py,
             pipelines/data/training_objects.py, pipelines/training/averaging.py,
             pipelines/training/caption_guessing.py, pipelines/training/coref.py, pipelines/training/gradients.py,
             pipelines/training/loop.py, pipelines/training/order.py, pipelines/training/ray_train.py,
             pipelines/training/self_training.py, pipelines/training/task.py, pipelines/training/worker.py,
             stages/_starting.py, stages/_training.py, stages/train_coref.py, viscoref/core/files.py,
             viscoref/core/json_stream.py, viscoref/core/manifest.py, viscoref/core/model_info.py,
             viscoref/core/rejects.py, viscoref/core/settings.py, viscoref/core/streams.py, viscoref/corpora,
             viscoref/dialogs, viscoref/english, viscoref/scores]
      outs: ["outputs/train_coref/${item}"]
  train_dialog:
    foreach: ${run.dialog}
    do:
      cmd: viscoref stage train_dialog ${item}
      params: [train_dialog, "variants.dialog.${item}"]
      deps: [outputs/options, outputs/analyse, outputs/detect,
             models/base.py, models/cpu.py, models/dialog, models/encoders, models/gpu.py, models/hub.py, models/own.py,
             models/precision.py, models/vision/picture_encoder.py, models/vision/regions.py, models/vision/weights.py,
             models/weights_file.py, pipelines/data/dense_labels.py, pipelines/data/option_pool.py,
             pipelines/data/ranker_inputs.py, pipelines/data/ranking_splits.py, pipelines/data/region_store.py,
             pipelines/training/averaging.py, pipelines/training/dialog.py, pipelines/training/gradients.py,
             pipelines/training/loop.py, pipelines/training/matcher_fitting.py, pipelines/training/order.py,
             pipelines/training/ray_train.py, pipelines/training/task.py, pipelines/training/worker.py,
             stages/_training.py, stages/train_dialog.py, viscoref/core/files.py, viscoref/core/json_stream.py,
             viscoref/core/manifest.py, viscoref/core/model_info.py, viscoref/core/rejects.py,
             viscoref/core/settings.py, viscoref/core/streams.py, viscoref/corpora, viscoref/dialogs, viscoref/english,
             viscoref/scores]
      outs: ["outputs/train_dialog/${item}"]
  evaluate_coref:
    foreach: ${run.coref}
    do:
      cmd: viscoref stage evaluate_coref ${item}
      params: [evaluate_coref]
      deps: ["outputs/train_coref/${item}", outputs/acquire/pictures.parquet, outputs/ingest, outputs/detect,
             models/base.py, models/coref, models/cpu.py, models/encoders, models/gpu.py, models/hub.py, models/own.py,
             models/precision.py, models/vision/box_finder.py, models/vision/regions.py, models/vision/weights.py,
             models/weights_file.py, pipelines/data/coref_data.py, pipelines/data/file_lists.py,
             pipelines/data/option_pool.py, pipelines/data/ranking_splits.py, pipelines/data/region_store.py,
             pipelines/data/training_objects.py, pipelines/evaluation/alignments.py,
             pipelines/evaluation/box_predictions.py, pipelines/evaluation/resolver_jobs.py,
             pipelines/evaluation/sample.py, pipelines/evaluation/scoring.py, stages/_evaluating.py,
             stages/evaluate_coref.py, viscoref/core/files.py, viscoref/core/json_stream.py, viscoref/core/manifest.py,
             viscoref/core/model_info.py, viscoref/core/pictures.py, viscoref/core/rejects.py,
             viscoref/core/settings.py, viscoref/core/streams.py, viscoref/corpora, viscoref/dialogs, viscoref/english,
             viscoref/resolving/boxes/chains.py, viscoref/resolving/boxes/choosing.py,
             viscoref/resolving/boxes/descriptions.py, viscoref/resolving/boxes/locator.py, viscoref/scores]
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
             models/base.py, models/cpu.py, models/dialog, models/encoders, models/gpu.py, models/hub.py, models/own.py,
             models/precision.py, models/vision/anchored.py, models/vision/detector.py, models/vision/detr.py,
             models/vision/load.py, models/vision/margins.py, models/vision/picture_encoder.py,
             models/vision/regions.py, models/vision/weights.py, models/weights_file.py, pipelines/data/file_lists.py,
             pipelines/data/fresh_regions.py, pipelines/data/ranker_inputs.py, pipelines/data/region_store.py,
             pipelines/evaluation/attention_analyses.py, pipelines/evaluation/ranker_jobs.py,
             pipelines/evaluation/sample.py, pipelines/evaluation/scoring.py, stages/_evaluating.py,
             stages/evaluate_dialog.py, viscoref/core/files.py, viscoref/core/json_stream.py, viscoref/core/manifest.py,
             viscoref/core/model_info.py, viscoref/core/pictures.py, viscoref/core/rejects.py,
             viscoref/core/settings.py, viscoref/core/streams.py, viscoref/corpora, viscoref/dialogs, viscoref/english,
             viscoref/scores]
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
    deps: [outputs/ingest, outputs/options,
           models/base.py, models/coref, models/cpu.py, models/dialog, models/encoders, models/gpu.py, models/hub.py,
           models/precision.py, models/vision/regions.py, models/weights_file.py, pipelines/data/option_pool.py,
           pipelines/evaluation/scoring.py, stages/baselines.py, viscoref/core/files.py, viscoref/core/json_stream.py,
           viscoref/core/model_info.py, viscoref/core/rejects.py, viscoref/core/settings.py, viscoref/core/streams.py,
           viscoref/corpora, viscoref/dialogs, viscoref/english, viscoref/scores]
    outs: [outputs/evaluate/baselines/details, outputs/evaluate/baselines/manifest.json,
           outputs/evaluate/baselines/scores.json]
  seeds:
    cmd: viscoref stage seeds
    params: [run]
    deps: [outputs/evaluate,
           pipelines/evaluation/results.py, pipelines/evaluation/seeds.py, stages/seeds.py, viscoref/core/files.py,
           viscoref/core/manifest.py, viscoref/core/settings.py, viscoref/scores]
    outs:
      - outputs/seeds: {persist: true}
  report:
    cmd: viscoref stage report
    params: [profile, run, variants, select, train_coref, train_dialog, evaluate_coref]
    deps: [outputs/acquire, outputs/ingest, outputs/analyse, outputs/select, outputs/options, outputs/detect,
           outputs/evaluate, outputs/seeds,
           models/vision/regions.py, pipelines/data/file_lists.py, pipelines/data/region_store.py,
           pipelines/evaluation/comparisons.py, pipelines/evaluation/headlines.py, pipelines/evaluation/results.py,
           pipelines/evaluation/sample.py, pipelines/evaluation/seeds.py, stages/report.py, viscoref/core/files.py,
           viscoref/core/json_stream.py, viscoref/core/manifest.py, viscoref/core/pictures.py, viscoref/core/rejects.py,
           viscoref/core/settings.py, viscoref/core/streams.py, viscoref/corpora, viscoref/dialogs, viscoref/english,
           viscoref/report, viscoref/scores]
    outs: [outputs/report/index.html, outputs/report/differences.json, outputs/report/manifest.json]
    metrics: [outputs/report/headlines]
