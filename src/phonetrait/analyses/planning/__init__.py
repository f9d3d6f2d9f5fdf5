"""Power and accuracy at each sample size, before a study is run."""
