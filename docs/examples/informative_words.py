"""Which words tell a good review from a bad one? The bag of words stays sparse throughout."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from skmi import GreedyCMISelector

# Simulated reviews: filler, and remarks that are likelier with one verdict than with the other.
rng = np.random.default_rng(0)
filler = np.array([f"word{i}" for i in range(5000)])
remarks = np.array(["awful", "refund", "waste of money", "superb", "sturdy", "highly recommended"])
chances = np.array([[0.4] * 3 + [0.05] * 3, [0.05] * 3 + [0.4] * 3])
y = rng.integers(2, size=4000)
reviews = [" ".join([*rng.choice(filler, 30), *remarks[rng.random(6) < chances[k]]]) for k in y]

train, test, y_train, y_test = train_test_split(reviews, y, random_state=0)
pipeline = make_pipeline(TfidfVectorizer(), GreedyCMISelector(), LogisticRegression())
pipeline.fit(train, y_train)

# Words that always come together are redundant, so a phrase gives at most one.
words = pipeline[0].get_feature_names_out()
print(f"Kept, of {len(words):,} words:", *words[pipeline[1].selection_order_])
print(f"Accuracy on unseen reviews: {pipeline.score(test, y_test):.3f}")
