"""Rank the measurements of a tumour, and see why most are left out. Saves selection.png."""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import load_breast_cancer

from skmi import FeatureRankingDisplay, GreedyCMISelector, MutualInfoSelector, SelectionPathDisplay

X, y = load_breast_cancer(return_X_y=True, as_frame=True)

alone = MutualInfoSelector().fit(X, y)
print(f"{alone.support_.sum()} of {X.shape[1]} columns inform when taken alone.")

greedy = GreedyCMISelector().fit(X, y)
print(f"{greedy.support_.sum()} of them carry all that can be shown to matter:")
print(pd.DataFrame(greedy.summary()).head(8)[["feature", "score", "status", "redundant_with"]])

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
SelectionPathDisplay.from_estimator(greedy, ax=left)
FeatureRankingDisplay.from_estimator(greedy, ax=right, top=10)
figure.savefig("selection.png", dpi=90)
