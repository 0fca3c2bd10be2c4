"""Times every interface that users call. `docs/speed.md` gives the method and the figures."""
