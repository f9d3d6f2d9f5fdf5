"""What behaviour adds over the covariates that a user names."""
