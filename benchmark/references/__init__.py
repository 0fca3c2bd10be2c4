"""Figures that stand beside the leaderboard's routers without being routers."""
