name: files
description: Your own Flatland or SwitchFL scenario files.
departures: automatic
seed: 0 # with a file's content, for what that file lacks: its breakdowns or its timetable
path: ??? # a file, or a folder of them
