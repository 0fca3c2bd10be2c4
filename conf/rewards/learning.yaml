# What the BenchMARL learners are paid. `switchfl_benchmark.torchrl.Rewards` describes the fields.
kind: delay
stop_penalty: 0.0
team_share: 0.0
per_horizon: true
arrival_bonus: 1.0
deadlock_penalty: 8.0
truncation_penalty: 0.0
