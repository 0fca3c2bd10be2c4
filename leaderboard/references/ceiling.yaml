format_version: 1
name: Run-alone ceiling
standing: Each train runs alone on its shortest path, with its own breakdowns; no
  router can deliver more.
command: switchfl reference ceiling
suites:
- delivered: 1.0
  score: 1.0
  cpu_seconds: 0.078534
  suite: classic
  version: 1
  tasks:
    demo: {delivered: 1.0, score: 1.0, cpu_seconds: 0.078534}
- delivered: 0.996142
  score: 0.997533
  cpu_seconds: 0.035631
  suite: networks
  version: 1
  tasks:
    small: {delivered: 1.0, score: 1.0, cpu_seconds: 0.008039}
    small_breakdowns: {delivered: 0.97, score: 0.983799, cpu_seconds: 0.007503}
    medium: {delivered: 1.0, score: 1.0, cpu_seconds: 0.026907}
    medium_breakdowns: {delivered: 0.999333, score: 0.99834, cpu_seconds: 0.026163}
    large: {delivered: 1.0, score: 1.0, cpu_seconds: 0.091909}
    large_breakdowns: {delivered: 0.9998, score: 0.999173, cpu_seconds: 0.086101}
    sparse: {delivered: 1.0, score: 1.0, cpu_seconds: 0.019344}
    sparse_breakdowns: {delivered: 1.0, score: 0.998949, cpu_seconds: 0.019081}
- delivered: 0.998381
  score: 0.999062
  cpu_seconds: 0.118286
  suite: flatland3
  version: 1
  tasks:
    stage_00: {delivered: 0.985714, score: 0.991765, cpu_seconds: 0.010789}
    stage_01: {delivered: 0.99, score: 0.994279, cpu_seconds: 0.014203}
    stage_02: {delivered: 1.0, score: 1.0, cpu_seconds: 0.02022}
    stage_03: {delivered: 1.0, score: 0.999908, cpu_seconds: 0.047486}
    stage_04: {delivered: 1.0, score: 0.999985, cpu_seconds: 0.063935}
    stage_05: {delivered: 1.0, score: 1.0, cpu_seconds: 0.061821}
    stage_06: {delivered: 1.0, score: 1.0, cpu_seconds: 0.06107}
    stage_07: {delivered: 1.0, score: 1.0, cpu_seconds: 0.066434}
    stage_08: {delivered: 1.0, score: 1.0, cpu_seconds: 0.070431}
    stage_09: {delivered: 1.0, score: 1.0, cpu_seconds: 0.089336}
    stage_10: {delivered: 1.0, score: 1.0, cpu_seconds: 0.087905}
    stage_11: {delivered: 1.0, score: 1.0, cpu_seconds: 0.172067}
    stage_12: {delivered: 1.0, score: 1.0, cpu_seconds: 0.22068}
    stage_13: {delivered: 1.0, score: 1.0, cpu_seconds: 0.382763}
    stage_14: {delivered: 1.0, score: 1.0, cpu_seconds: 0.405148}
- delivered: 1.0
  score: 0.989801
  cpu_seconds: 0.096252
  suite: mainline
  version: 1
  tasks:
    level_0_008: {delivered: 1.0, score: 1.0, cpu_seconds: 0.047258}
    level_0_014: {delivered: 1.0, score: 1.0, cpu_seconds: 0.012844}
    level_0_028: {delivered: 1.0, score: 1.0, cpu_seconds: 0.022452}
    level_1_036: {delivered: 1.0, score: 1.0, cpu_seconds: 0.023383}
    level_1_062: {delivered: 1.0, score: 1.0, cpu_seconds: 0.038496}
    level_1_210: {delivered: 1.0, score: 1.0, cpu_seconds: 0.143583}
    level_2_090: {delivered: 1.0, score: 1.0, cpu_seconds: 0.05644}
    level_2_150: {delivered: 1.0, score: 1.0, cpu_seconds: 0.099541}
    level_2_532: {delivered: 1.0, score: 1.0, cpu_seconds: 0.306988}
    level_3_036: {delivered: 1.0, score: 0.99674, cpu_seconds: 0.031888}
    level_3_062: {delivered: 1.0, score: 0.996267, cpu_seconds: 0.039801}
    level_3_210: {delivered: 1.0, score: 0.997485, cpu_seconds: 0.121875}
    level_4_090: {delivered: 1.0, score: 0.98929, cpu_seconds: 0.062899}
    level_4_150: {delivered: 1.0, score: 0.989475, cpu_seconds: 0.091441}
    level_4_532: {delivered: 1.0, score: 0.99408, cpu_seconds: 0.303849}
    level_5_300: {delivered: 1.0, score: 0.946942, cpu_seconds: 0.169672}
    level_5_400: {delivered: 1.0, score: 0.955633, cpu_seconds: 0.231516}
    level_5_532: {delivered: 1.0, score: 0.95868, cpu_seconds: 0.290005}
