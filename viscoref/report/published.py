"""The two papers' figures, as printed."""

# Yu et al. 2019, section 2.1.
VISPRO = {"dialogs": 133_351, "selected": 5_000, "pronouns": 29_722, "pronouns_per_dialog": 5.94}

# Yu et al. 2019, Table 1: precision, recall and F1 for Discussed, Not Discussed and Overall.
RESOLVERS = {
    "Deterministic": (61.16, 25.54, 36.03, 17.39, 8.26, 11.20, 56.65, 24.01, 33.73),
    "Statistical": (79.37, 26.65, 39.90, 6.10, 1.03, 1.77, 76.18, 24.23, 36.76),
    "Deep-RL": (72.69, 26.97, 39.35, 32.86, 14.46, 20.09, 68.51, 25.93, 37.62),
    "End-to-end": (89.65, 63.69, 74.47, 67.33, 64.76, 66.02, 86.94, 63.79, 73.59),
    "End-to-end+Visual": (89.78, 66.31, 76.28, 65.17, 62.38, 63.75, 86.91, 65.95, 74.99),
    "VisCoref": (85.95, 72.45, 78.63, 67.04, 71.67, 69.28, 83.78, 72.38, 77.66),
    "Human": (95.03, 81.82, 87.93, 86.18, 93.57, 89.73, 94.02, 82.91, 88.12),
}

# Li and Moens 2021, Table 1: MRR, R@1, R@5, R@10 and mean rank on VisDial v1.0 test.
RANKERS = {
    "LF (Das et al., 2017)": (55.42, 40.95, 72.45, 82.83, 5.95),
    "HRE (Das et al., 2017)": (54.16, 39.93, 70.45, 81.50, 6.41),
    "MN (Das et al., 2017)": (55.49, 40.98, 72.30, 83.30, 5.92),
    "CorefNMN (Kottur et al., 2018)": (61.50, 47.55, 78.10, 88.80, 4.51),
    "FGA (Schwartz et al., 2019)": (63.70, 49.58, 80.98, 88.55, 4.51),
    "RVA (Niu et al., 2019)": (63.03, 49.03, 80.40, 89.83, 4.18),
    "HACAN (Yang et al., 2019)": (64.22, 50.88, 80.63, 89.45, 4.20),
    "Synergistic (Guo et al., 2019)": (62.20, 47.90, 80.43, 89.95, 4.17),
    "DAN (Kang et al., 2019)": (63.20, 49.63, 79.75, 89.35, 4.30),
    "Dual VD (Jiang et al., 2020)": (63.23, 49.25, 80.23, 89.70, 4.11),
    "CAG (Guo et al., 2020)": (63.49, 49.85, 80.63, 90.15, 4.11),
    "Baseline Model": (62.13, 47.38, 80.40, 90.17, 4.09),
    "Model + POS Embedding Only": (64.20, 48.10, 81.22, 90.20, 3.98),
    "Model + POS Loss only": (64.78, 49.88, 82.40, 90.85, 3.86),
    "Model + C1": (65.44, 51.20, 83.38, 92.03, 3.64),
    "Model + C2": (66.14, 51.97, 83.63, 91.55, 3.60),
    "Model + C1 + C2": (66.53, 52.63, 84.13, 92.50, 3.40),
}

# Its appendix: the same on val, the split that a run here is scored on.
RANKERS_ON_VAL = {
    "Baseline Model": (64.80, 50.56, 82.64, 91.02, 3.85),
    "Model + C1": (68.59, 55.37, 84.38, 92.29, 3.28),
    "Model + C2": (68.32, 55.25, 84.49, 92.25, 3.32),
    "Model + C1 + C2": (69.49, 56.46, 85.33, 93.37, 3.19),
}
