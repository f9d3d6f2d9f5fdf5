"""The learners: each fits many targets at once on one prepared training set."""
