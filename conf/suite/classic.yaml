name: classic
version: 1
description: SwitchFL's public demo, with ten timetables. It shows that a router works, and is unfit for claims.
departures: automatic
rules: 1
score: flatland
hash: 8e5117ad5e0df8f7967bc22726d74b7865fbd1513f3d4b11162020efc236c808
tasks:
  demo: {width: 30, height: 30, cities: 3, trains: 6, map_seed: 0, episodes: 10}
