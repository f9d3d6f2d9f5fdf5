"""Mønsted et al. (2018): tertiles classified by an SVM, under an honest and a leaky protocol."""
