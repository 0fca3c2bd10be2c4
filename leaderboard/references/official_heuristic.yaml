format_version: 1
name: Official deadlock-avoidance heuristic
standing: From flatland-baselines 4.3.0, on the same scenarios in stock Flatland;
  it controls trains directly. It was run on stages 0 to 8 only.
command: switchfl run suite=flatland3 router=official_heuristic 'tasks=[stage_00,stage_01,stage_02,stage_03,stage_04,stage_05,stage_06,stage_07,stage_08]'
suites:
- suite: flatland3
  version: 1
  delivered: null
  score: null
  tasks:
    stage_00: {delivered: 0.914286, score: 0.947561, cpu_seconds: 0.075134}
    stage_01: {delivered: 0.94, score: 0.949627, cpu_seconds: 0.086622}
    stage_02: {delivered: 0.725, score: 0.864663, cpu_seconds: 0.382057}
    stage_03: {delivered: 0.45, score: 0.76455, cpu_seconds: 0.936225}
    stage_04: {delivered: 0.2575, score: 0.734125, cpu_seconds: 1.867437}
    stage_05: {delivered: 0.21375, score: 0.698293, cpu_seconds: 3.530813}
    stage_06: {delivered: 0.2975, score: 0.701411, cpu_seconds: 5.919325}
    stage_07: {delivered: 0.39, score: 0.722259, cpu_seconds: 6.156633}
    stage_08: {delivered: 0.3975, score: 0.727567, cpu_seconds: 8.735692}
