"""Classify generated documents by topic and reduce them, without ever making them dense."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from eigenridge import PCA, RidgeClassifierCV

# Word frequencies fall off as in real text; each topic shifts a fifth of the words.
rng = np.random.default_rng(0)
topics = rng.integers(4, size=6000)
words = rng.zipf(1.3, (len(topics), 40)) % 20_000
words += 7 * topics[:, None] * (rng.random(words.shape) < 0.2)
documents = [" ".join(f"word{word}" for word in row) for row in words]
train, test, train_topics, test_topics = train_test_split(documents, topics, random_state=0)

model = make_pipeline(TfidfVectorizer(), RidgeClassifierCV(cv=5)).fit(train, train_topics)
print(f"alpha {model[-1].alpha_:.3g}, held-out accuracy {model.score(test, test_topics):.1%}")

X = model[0].transform(train)
pca = PCA(n_components=20).fit(X)
print(f"20 components of {X.shape[1]} words hold {pca.explained_variance_ratio_.sum():.0%}.")
