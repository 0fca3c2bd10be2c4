name: files
description: Your own Flatland or SwitchFL scenario files.
departures: automatic
score: null # default, ecml2026 or a mapping of parameters; null keeps each file's own
seed: 0 # with a file's content, for what that file lacks: its breakdowns or its timetable
path: ??? # a file, or a folder of them
