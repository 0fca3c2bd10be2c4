"""A study: several methods, each trained with several seeds and evaluated on a whole test suite."""
