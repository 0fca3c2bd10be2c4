name: files
description: Your own Flatland or SwitchFL scenario files.
departures: automatic
path: ??? # a file, or a folder of them
