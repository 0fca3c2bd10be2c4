"""Suites, routers, learners, the runner and the leaderboard."""
