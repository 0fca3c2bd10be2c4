format_version: 1
name: Flatland 3 winner (published)
standing: >-
  Prioritised planning with neighbourhood search. It shares this suite's stage table, but not its episodes or Flatland
  version, and it controls trains directly. Its score over 150 episodes was 135.5 at the close of the challenge, which
  is shown here, and 141.0 in a rerun; the share delivered is second-hand.
suites:
  - {suite: flatland3, version: 1, delivered: 0.88, score: 0.9033}
