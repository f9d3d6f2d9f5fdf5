"""Table files as users save them: the one place that reads and writes them."""
