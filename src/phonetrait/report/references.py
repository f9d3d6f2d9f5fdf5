"""The works that a report may cite. Asterisks enclose what APA style sets in italics."""

import re

INSTRUMENTS = {
    "bfi44": "Big Five Inventory (BFI-44; John et al., 1991)",
    "bfi2": "Big Five Inventory–2 (BFI-2; Soto & John, 2017)",
    "bfi2s": "short form of the Big Five Inventory–2 (BFI-2-S; Soto & John, 2017)",
    "bfi2xs": "extra-short form of the Big Five Inventory–2 (BFI-2-XS; Soto & John, 2017)",
    "bfi10": "10-item Big Five Inventory (BFI-10; Rammstedt & John, 2007)",
    "tipi": "Ten-Item Personality Inventory (TIPI; Gosling et al., 2003)",
    "miniipip": "Mini-IPIP (Donnellan et al., 2006)",
    "ipip50": "50 Big-Five factor markers of the International Personality Item Pool (IPIP-50; "
    "Goldberg, 1992; Goldberg et al., 2006)",
    "ipipneo120": "IPIP-NEO-120 (Johnson, 2014)",
    "phq9": "nine-item Patient Health Questionnaire (PHQ-9; Kroenke et al., 2001)",
    "phq8": "eight-item Patient Health Questionnaire (PHQ-8; Kroenke et al., 2009)",
    "gad7": "Generalized Anxiety Disorder scale (GAD-7; Spitzer et al., 2006)",
}
"""How a sentence names each built-in questionnaire."""

FORMATS = {
    "aware": "AWARE format (Ferreira et al., 2015)",
    "bandicoot": "bandicoot format (de Montjoye et al., 2016)",
    "beiwe": "Beiwe format (Onnela et al., 2021)",
    "copenhagen": "Copenhagen Networks Study format (Sapiezynski et al., 2019)",
    "mpath": "m-Path Sense format (Niemeijer et al., 2023)",
    "radar": "RADAR-base format (Ranjan et al., 2019)",
    "spotify": "Spotify format",
    "studentlife": "StudentLife format (Wang et al., 2014)",
}
"""How a sentence names the logs of each built-in platform."""

_SHORT_BFI2 = (
    "Soto, C. J., & John, O. P. (2017). Short and extra-short forms of the Big Five Inventory–2: "
    "The BFI-2-S and BFI-2-XS. *Journal of Research in Personality, 68*, 69–81."
)
_WORKS = {
    "Altmann et al., 2010": "Altmann, A., Toloşi, L., Sander, O., & Lengauer, T. (2010). "
    "Permutation importance: A corrected feature importance measure. *Bioinformatics, 26*(10), "
    "1340–1347.",
    "Apley & Zhu, 2020": "Apley, D. W., & Zhu, J. (2020). Visualizing the effects of predictor "
    "variables in black box supervised learning models. *Journal of the Royal Statistical Society: "
    "Series B, 82*(4), 1059–1086.",
    "Au et al., 2022": "Au, Q., Herbinger, J., Stachl, C., Bischl, B., & Casalicchio, G. (2022). "
    "Grouped feature importance and combined features effect plot. *Data Mining and Knowledge "
    "Discovery, 36*(4), 1401–1450.",
    "Benjamini & Hochberg, 1995": "Benjamini, Y., & Hochberg, Y. (1995). Controlling the false "
    "discovery rate: A practical and powerful approach to multiple testing. *Journal of the Royal "
    "Statistical Society: Series B, 57*(1), 289–300.",
    "Breiman, 2001": "Breiman, L. (2001). Random forests. *Machine Learning, 45*(1), 5–32.",
    "de Montjoye et al., 2016": "de Montjoye, Y.-A., Rocher, L., & Pentland, A. S. (2016). "
    "bandicoot: A Python toolbox for mobile phone metadata. *Journal of Machine Learning "
    "Research, 17*, 1–5.",
    "Donnellan et al., 2006": "Donnellan, M. B., Oswald, F. L., Baird, B. M., & Lucas, R. E. "
    "(2006). The Mini-IPIP scales: Tiny-yet-effective measures of the Big Five factors of "
    "personality. *Psychological Assessment, 18*(2), 192–203.",
    "Ester et al., 1996": "Ester, M., Kriegel, H.-P., Sander, J., & Xu, X. (1996). A density-based "
    "algorithm for discovering clusters in large spatial databases with noise. In *Proceedings of "
    "the Second International Conference on Knowledge Discovery and Data Mining* (pp. 226–231). "
    "AAAI Press.",
    "Ferreira et al., 2015": "Ferreira, D., Kostakos, V., & Dey, A. K. (2015). AWARE: Mobile "
    "context instrumentation framework. *Frontiers in ICT, 2*, Article 6.",
    "Goldberg, 1992": "Goldberg, L. R. (1992). The development of markers for the Big-Five factor "
    "structure. *Psychological Assessment, 4*(1), 26–42.",
    "Goldberg et al., 2006": "Goldberg, L. R., Johnson, J. A., Eber, H. W., Hogan, R., Ashton, "
    "M. C., Cloninger, C. R., & Gough, H. G. (2006). The International Personality Item Pool and "
    "the future of public-domain personality measures. *Journal of Research in Personality, "
    "40*(1), 84–96.",
    "Gosling et al., 2003": "Gosling, S. D., Rentfrow, P. J., & Swann, W. B., Jr. (2003). A very "
    "brief measure of the Big-Five personality domains. *Journal of Research in Personality, "
    "37*(6), 504–528.",
    "Holm, 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "*Scandinavian Journal of Statistics, 6*(2), 65–70.",
    "John et al., 1991": "John, O. P., Donahue, E. M., & Kentle, R. L. (1991). *The Big Five "
    "Inventory—Versions 4a and 54*. University of California, Berkeley, Institute of Personality "
    "and Social Research.",
    "Johnson, 2014": "Johnson, J. A. (2014). Measuring thirty facets of the Five Factor Model with "
    "a 120-item public domain inventory: Development of the IPIP-NEO-120. *Journal of Research in "
    "Personality, 51*, 78–89.",
    "Kroenke et al., 2001": "Kroenke, K., Spitzer, R. L., & Williams, J. B. W. (2001). The PHQ-9: "
    "Validity of a brief depression severity measure. *Journal of General Internal Medicine, "
    "16*(9), 606–613.",
    "Kroenke et al., 2009": "Kroenke, K., Strine, T. W., Spitzer, R. L., Williams, J. B. W., "
    "Berry, J. T., & Mokdad, A. H. (2009). The PHQ-8 as a measure of current depression in the "
    "general population. *Journal of Affective Disorders, 114*(1–3), 163–173.",
    "Marengo et al., 2023": "Marengo, D., Elhai, J. D., & Montag, C. (2023). Predicting Big Five "
    "personality traits from smartphone data: A meta-analysis on the potential of digital "
    "phenotyping. *Journal of Personality, 91*(6), 1410–1424.",
    "Mønsted et al., 2018": "Mønsted, B., Mollgaard, A., & Mathiesen, J. (2018). Phone-based "
    "metric as a predictor for basic personality traits. *Journal of Research in Personality, "
    "74*, 16–22.",
    "Nadeau & Bengio, 2003": "Nadeau, C., & Bengio, Y. (2003). Inference for the generalization "
    "error. *Machine Learning, 52*(3), 239–281.",
    "Niemeijer et al., 2023": "Niemeijer, K., Mestdagh, M., Verdonck, S., Meers, K., & Kuppens, P. "
    "(2023). Combining experience sampling and mobile sensing for digital phenotyping with m-Path "
    "Sense: Performance study. *JMIR Formative Research, 7*, Article e43296.",
    "Onnela et al., 2021": "Onnela, J.-P., Dixon, C., Griffin, K., Jaenicke, T., Minowada, L., "
    "Esterkin, S., Siu, A., Zagorsky, J., & Jones, E. (2021). Beiwe: A data collection platform "
    "for high-throughput digital phenotyping. *Journal of Open Source Software, 6*(68), Article "
    "3417.",
    "Rammstedt & John, 2007": "Rammstedt, B., & John, O. P. (2007). Measuring personality in one "
    "minute or less: A 10-item short version of the Big Five Inventory in English and German. "
    "*Journal of Research in Personality, 41*(1), 203–212.",
    "Ranjan et al., 2019": "Ranjan, Y., Rashid, Z., Stewart, C., Conde, P., Begale, M., Verbeeck, "
    "D., Boettcher, S., The Hyve, Dobson, R., Folarin, A., & The RADAR-CNS Consortium. (2019). "
    "RADAR-base: Open source mobile health platform for collecting, monitoring, and analyzing data "
    "using sensors, wearables, and mobile devices. *JMIR mHealth and uHealth, 7*(8), Article "
    "e11734.",
    "Sapiezynski et al., 2019": "Sapiezynski, P., Stopczynski, A., Lassen, D. D., & Lehmann, S. "
    "(2019). Interaction data from the Copenhagen Networks Study. *Scientific Data, 6*, Article "
    "315.",
    # Two papers of one year, of which a study cites one.
    "BFI-2; Soto & John, 2017": "Soto, C. J., & John, O. P. (2017). The next Big Five Inventory "
    "(BFI-2): Developing and assessing a hierarchical model with 15 facets to enhance bandwidth, "
    "fidelity, and predictive power. *Journal of Personality and Social Psychology, 113*(1), "
    "117–143.",
    "BFI-2-S; Soto & John, 2017": _SHORT_BFI2,
    "BFI-2-XS; Soto & John, 2017": _SHORT_BFI2,
    "Spitzer et al., 2006": "Spitzer, R. L., Kroenke, K., Williams, J. B. W., & Löwe, B. (2006). A "
    "brief measure for assessing generalized anxiety disorder: The GAD-7. *Archives of Internal "
    "Medicine, 166*(10), 1092–1097.",
    "Stachl et al., 2020": "Stachl, C., Au, Q., Schoedel, R., Gosling, S. D., Harari, G. M., "
    "Buschek, D., Völkel, S. T., Schuwerk, T., Oldemeier, M., Ullmann, T., Hussmann, H., Bischl, "
    "B., & Bühner, M. (2020). Predicting personality from patterns of behavior collected with "
    "smartphones. *Proceedings of the National Academy of Sciences, 117*(30), 17680–17687.",
    "Wang et al., 2014": "Wang, R., Chen, F., Chen, Z., Li, T., Harari, G., Tignor, S., Zhou, X., "
    "Ben-Zeev, D., & Campbell, A. T. (2014). StudentLife: Assessing mental health, academic "
    "performance and behavioral trends of college students using smartphones. In *Proceedings of "
    "the 2014 ACM International Joint Conference on Pervasive and Ubiquitous Computing* "
    "(pp. 3–14). ACM.",
    "Zou & Hastie, 2005": "Zou, H., & Hastie, T. (2005). Regularization and variable selection "
    "via the elastic net. *Journal of the Royal Statistical Society: Series B, 67*(2), 301–320.",
}


def cited_in(text: str) -> list[str]:
    """Return the full reference of each work that a text cites, in alphabetical order."""
    # "Apley and Zhu (2020)" cites as "Apley & Zhu, 2020" does.
    text = re.sub(r" \((\d{4})\)", r", \1", text).replace(" and ", " & ")
    return sorted((work for cited, work in _WORKS.items() if cited in text), key=str.casefold)


def plain(reference: str) -> str:
    """Return a reference without its marks of italics."""
    return reference.replace("*", "")


REFERENCES = frozenset(map(plain, _WORKS.values()))
