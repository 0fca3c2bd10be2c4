"""Between Flatland and scenarios: capturing, exporting, drawing timetables, and refereeing."""
