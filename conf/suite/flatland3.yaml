name: flatland3
version: 1
description: The 15 stages of the Flatland 3 challenge's second round, with ten unseen maps each.
departures: signalled
rules: 1
score: flatland
hash: 2eb9d166038e4e8f516d8543e743d2cff57d2a8728b16203312ba2b669cce8dd
common:
  episodes: 10
  grid_mode: false
  rails_between_cities: 2
  rail_pairs_in_city: 2
  speeds: [1, 1/2, 1/3, 1/4]
# Stages of one size would share their maps if they shared their seeds. Breakdowns last 20 to 50 ticks.
tasks:
  stage_00: {width: 30, height: 30, trains: 7, cities: 2, breakdowns: {interval: 540}, first_seed: 0}
  stage_01: {width: 30, height: 30, trains: 10, cities: 2, breakdowns: {interval: 900}, first_seed: 1000000}
  stage_02: {width: 30, height: 30, trains: 20, cities: 3, breakdowns: {interval: 1800}, first_seed: 2000000}
  stage_03: {width: 30, height: 35, trains: 50, cities: 3, breakdowns: {interval: 4500}, first_seed: 3000000}
  stage_04: {width: 35, height: 30, trains: 80, cities: 5, breakdowns: {interval: 7200}, first_seed: 4000000}
  stage_05: {width: 45, height: 35, trains: 80, cities: 7, breakdowns: {interval: 7200}, first_seed: 5000000}
  stage_06: {width: 40, height: 60, trains: 80, cities: 9, breakdowns: {interval: 7200}, first_seed: 6000000}
  stage_07: {width: 60, height: 40, trains: 80, cities: 13, breakdowns: {interval: 7200}, first_seed: 7000000}
  stage_08: {width: 60, height: 60, trains: 80, cities: 17, breakdowns: {interval: 7200}, first_seed: 8000000}
  stage_09: {width: 80, height: 120, trains: 100, cities: 21, breakdowns: {interval: 9000}, first_seed: 9000000}
  stage_10: {width: 100, height: 80, trains: 100, cities: 25, breakdowns: {interval: 9000}, first_seed: 10000000}
  stage_11: {width: 100, height: 100, trains: 200, cities: 29, breakdowns: {interval: 18000}, first_seed: 11000000}
  stage_12: {width: 150, height: 150, trains: 200, cities: 33, breakdowns: {interval: 18000}, first_seed: 12000000}
  stage_13: {width: 150, height: 150, trains: 400, cities: 37, breakdowns: {interval: 36000}, first_seed: 13000000}
  stage_14: {width: 158, height: 158, trains: 425, cities: 41, breakdowns: {interval: 36000}, first_seed: 14000000}
