# What a learner is paid. `switchfl_benchmark.rewards.Rewards` describes the fields.
kind: arrival
stop_penalty: 0.0
team_share: 0.0
per_horizon: false
toll: 1.0
standing_toll: 0.0
deadlock_toll: 0.0
lateness_toll: 0.0
blocking_toll: 0.0
arrival_bonus: 0.0
truncation_penalty: 0.0
stranded_penalty: 0.1
deadlock_penalty: 0.0
