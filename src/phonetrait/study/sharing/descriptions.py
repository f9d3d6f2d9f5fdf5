"""What each shared file holds, for someone who has never used phonetrait."""

FILES = {
    "report.html": "The whole report. It opens in any browser, offline.",
    "manuscript.docx": "Its methods and results, as a Word file in APA style.",
    "methods.txt": "The methods alone, as plain text.",
    "published.csv": "Results of earlier papers, which the report sets beside this study's.",
    "figures/captions.csv": "The title and note of each figure.",
    "study.toml": "Every setting of the study, defaults included, without paths or IDs.",
    "settings.toml": "Every setting of the analyses, defaults included, without paths or IDs.",
    "versions.csv": "The version of phonetrait, Python and each library that computed a result.",
    "data/features_and_scores.csv": "The analysed rows under new random IDs: scores, then "
    "features. An empty cell is missing.",
    "data/dictionary.csv": "The class, unit and meaning of each feature in that table.",
}

TABLES = {
    "row_counts": "Rows of each stream of logs that were read, kept and set aside.",
    "audit_summary": "Why rows of the logs were set aside, by stream.",
    "coverage_summary": "People, observed days and events of each stream.",
    "coverage_by_day": "People observed in each stream on each day of their participation, rounded "
    "down to a multiple of five.",
    "app_time_summary": "The share of app time in each category of apps.",
    "levels": "Whether each target is a domain, a facet or neither.",
    "common_features": "The class, unit and meaning of each analysed feature. The report calls it "
    "dictionary.csv.",
    "flow": "People at each step from the export to the analysis.",
    "exclusions": "Why people were left out.",
    "sample": "Who took part: age, gender and phones.",
    "missing_by_class": "How much is missing in the features of each class of behaviour.",
    "reliability": "Cronbach's alpha of each scale, with its 95% interval.",
    "performance": "The main result: how well each model predicted each target in held-out people, "
    "and the test of that.",
    "fold_quantiles": "Rounded quantiles of r and R² over the test folds. They stand in for the "
    "report's folds.csv, from which people's scores could be worked out.",
    "comparisons": "Differences between pairs of models on the same folds.",
    "protocol": "The folds, repeats and numbers of features of the cross-validation.",
    "increments": "What behaviour adds to the skill of the control variables, with its interval.",
    "subgroups": "Accuracy within each subgroup, with its interval.",
    "within_between": "Accuracy within people and between people, where each has several rows.",
    "stream_importance": "Skill from each stream of logs alone, and from all but that stream.",
    "feature_reliability": "Each feature's reliability over odd and even days, and over halves.",
    "days_curve": "Skill from the first days of the logs, by their number.",
    "behaviours": "How well each behaviour alone predicted each target, and in which direction.",
    "behaviour_features": "The features of each behaviour.",
    "behaviour_curves": "Mean scores of groups of people, from low to high on a leading feature.",
    "associations": "Spearman's correlation of each feature with each target, with its interval "
    "and false discovery rate. This is the table for a meta-analysis.",
    "behaviour_protocol": "How the behaviours were formed and cross-validated.",
    "feature_importance": "The loss in accuracy when a feature is shuffled among held-out people.",
    "top_features": "The most important features of each explained model.",
    "ale": "Accumulated local effects of those features, over intervals of five people or more.",
    "class_importance": "What each class of behaviour achieves alone, and adds to the others.",
    "class_subsets": "Accuracy of a model refitted on each combination of classes.",
    "class_effects": "The mean gain from adding each class, over groups of targets.",
    "class_effects_by_target": "The mean gain from adding each class, for each target.",
    "class_search": "The orders in which a forward search added classes, and how often.",
    "explain_protocol": "The models, folds and repeats of each part of the interpretation.",
    "tertiles": "Accuracy in sorting people into thirds of each target. Rows of the leaky protocol "
    "demonstrate overfitting, and are not results.",
    "tertile_classes": "Cut points and sizes of the thirds.",
    "tertile_features": "The features that the classifier chose, and how often.",
    "tertile_parameters": "The parameters that the classifier chose, and how often.",
    "overfitting": "The honest and the leaky protocol at several sample sizes, for each target.",
    "overfitting_mean": "The honest and the leaky protocol at several sample sizes, over targets.",
    "projections": "How well the thirds of each component of the items were classified.",
    "projection_summary": "That accuracy for each method of forming components.",
    "projection_quantiles": "Rounded quantiles of that accuracy over the splits. They stand in for "
    "the report's projection_splits.csv.",
    "projection_loadings": "The weight of each item in each component.",
    "projection_correlations": "Correlations of components with each other and with the traits.",
    "checks": "Each check for an artefact in words, and whether it raised a flag.",
    "check_shuffled": "Skill for the real scores, and for scores shuffled among the people.",
    "check_covariates": "What covariates predict alone, and what behaviour adds to them.",
    "check_power": "The smallest effect that this sample could detect.",
    "learning_curve": "Skill at several sizes of the training set.",
    "trait_summary": "Descriptive statistics of each target.",
    "feature_summary": "Descriptive statistics of the features.",
    "densities": "Points of the density curves, drawn over means of five people.",
    "correlations": "Pearson's correlations among the targets, and among some features.",
    "validation": "Accuracy of the study's models in new people.",
    "notes": "What was skipped, assumed or changed along the way.",
}
"""By the name under which `disclose` gives each."""
