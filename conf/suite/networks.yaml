name: networks
version: 1
description: Four fixed maps with unseen timetables, each with and without breakdowns.
departures: automatic
rules: 1
score: flatland
hash: 0be51bb5223fd181a6861243b6e1d387c45bbb74a930700cd3bafb81b3692dc8
common: {map_seed: 0, episodes: 50, first_seed: 1000, rails_between_cities: 2, rail_pairs_in_city: 2}
tasks:
  small: &small {width: 30, height: 30, cities: 3, trains: 6, rails_between_cities: 1, rail_pairs_in_city: 1}
  small_breakdowns: {<<: *small, breakdowns: &breakdowns {interval: 540, min_duration: 20, max_duration: 50}}
  medium: &medium {width: 50, height: 50, cities: 8, trains: 30}
  medium_breakdowns: {<<: *medium, breakdowns: *breakdowns}
  large: &large {width: 80, height: 80, cities: 20, trains: 100}
  large_breakdowns: {<<: *large, breakdowns: *breakdowns}
  sparse: &sparse {width: 80, height: 80, cities: 25, trains: 15}
  sparse_breakdowns: {<<: *sparse, breakdowns: *breakdowns}
