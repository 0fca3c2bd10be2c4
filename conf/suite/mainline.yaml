name: mainline
version: 1
description: Regular services with stops on double track, modelled on levels 0 to 5 of the ECML 2026 competition.
departures: signalled
rules: 1
score: ecml2026
hash: a8ed1508c45b3bdcd31e9bbd67aa41016f9fea2de8acf3a04bd317603c741adf
common:
  width: 120
  height: 90
  crossover_share: 0.5
  speeds: [1, 4/5, 3/5, 1/2]
  min_stops: 3
  max_stops: 6
  travel_factor: 1.1
  dwell: 2
# Each level has 16 episodes, and each task seeds of its own.
tasks:
  level_0_008: {trains: 8, lines: 8, service_interval: 0, max_stops: 4, episodes: 6, first_seed: 0}
  level_0_014: {trains: 14, lines: 14, service_interval: 0, episodes: 5, first_seed: 1000000}
  level_0_028: {trains: 28, lines: 28, service_interval: 0, episodes: 5, first_seed: 2000000}
  level_1_036: {trains: 36, lines: 12, service_interval: 120, max_stops: 4, episodes: 7, first_seed: 3000000,
    travel_factor: 1.3}
  level_1_062: {trains: 62, lines: 16, service_interval: 120, episodes: 6, first_seed: 4000000,
    travel_factor: 1.3}
  level_1_210: {trains: 210, lines: 30, service_interval: 120, episodes: 3, first_seed: 5000000,
    travel_factor: 1.3}
  level_2_090: {trains: 90, lines: 30, service_interval: 40, max_stops: 4, episodes: 8, first_seed: 6000000}
  level_2_150: {trains: 150, lines: 30, service_interval: 40, episodes: 5, first_seed: 7000000}
  level_2_532: {trains: 532, lines: 38, service_interval: 60, episodes: 3, first_seed: 8000000}
  level_3_036: {trains: 36, lines: 12, service_interval: 120, max_stops: 4, episodes: 7, first_seed: 9000000,
    travel_factor: 1.3, breakdowns: {interval: 540}}
  level_3_062: {trains: 62, lines: 16, service_interval: 120, episodes: 6, first_seed: 10000000,
    travel_factor: 1.3, breakdowns: {interval: 540}}
  level_3_210: {trains: 210, lines: 30, service_interval: 120, episodes: 3, first_seed: 11000000,
    travel_factor: 1.3, breakdowns: {interval: 540}}
  level_4_090: {trains: 90, lines: 30, service_interval: 40, max_stops: 4, episodes: 8, first_seed: 12000000,
    breakdowns: {interval: 540}, delays: {interval: 10}}
  level_4_150: {trains: 150, lines: 30, service_interval: 40, episodes: 5, first_seed: 13000000,
    breakdowns: {interval: 540}, delays: {interval: 10}}
  level_4_532: {trains: 532, lines: 38, service_interval: 60, episodes: 3, first_seed: 14000000,
    breakdowns: {interval: 540}, delays: {interval: 10}}
  level_5_300: {trains: 300, lines: 20, service_interval: 35, episodes: 8, first_seed: 15000000,
    breakdowns: {interval: 360, min_duration: 50, max_duration: 150}, delays: {interval: 5, max_duration: 10}}
  level_5_400: {trains: 400, lines: 25, service_interval: 40, episodes: 5, first_seed: 16000000,
    breakdowns: {interval: 360, min_duration: 50, max_duration: 150}, delays: {interval: 5, max_duration: 10}}
  level_5_532: {trains: 532, lines: 30, service_interval: 40, episodes: 3, first_seed: 17000000,
    breakdowns: {interval: 360, min_duration: 50, max_duration: 150}, delays: {interval: 5, max_duration: 10}}
