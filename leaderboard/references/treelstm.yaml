format_version: 1
name: TreeLSTM (published)
standing: >-
  The best published reinforcement-learning result that we know of, with a score of 125.3 over 150 episodes. It shares
  this suite's stage table, but not its episodes or Flatland version, and it controls trains directly.
link: https://arxiv.org/abs/2210.12933
suites:
  - suite: flatland3
    version: 1
    delivered: 0.664
    score: 0.8353
    tasks:
      stage_00: {delivered: 0.943, score: 0.957}
      stage_01: {delivered: 0.920, score: 0.947}
      stage_02: {delivered: 0.870, score: 0.934}
      stage_03: {delivered: 0.862, score: 0.922}
      stage_04: {delivered: 0.626, score: 0.812}
      stage_05: {delivered: 0.629, score: 0.824}
      stage_06: {delivered: 0.706, score: 0.859}
      stage_07: {delivered: 0.654, score: 0.833}
      stage_08: {delivered: 0.743, score: 0.877}
      stage_09: {delivered: 0.597, score: 0.795}
      stage_10: {delivered: 0.576, score: 0.779}
      stage_11: {delivered: 0.528, score: 0.790}
      stage_12: {delivered: 0.573, score: 0.777}
      stage_13: {delivered: 0.349, score: 0.704}
      stage_14: {delivered: 0.393, score: 0.721}
