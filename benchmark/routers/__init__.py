"""The router interface, and the routers that come with the benchmark."""
