"""Inputs that several test files share."""

import tempfile

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import clustergauge as cg


def blobs(n, d, k, *, spread=1.0, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(n) % k)
    X = rng.uniform(-10, 10, (k, d))[labels] + spread * rng.normal(size=(n, d))
    stray = rng.random(n) < noise
    X[stray], labels[stray] = rng.uniform(-12, 12, (stray.sum(), d)), -1
    return X, labels


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


@st.composite
def labelled_rows(draw, noise=False, columns=(1, 2, 3, 17, 40), most=70):
    """Small data with two real clusters or more; on a coarse grid it is full of ties and duplicates."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    n, d, k = draw(st.integers(8, most)), draw(st.sampled_from(columns)), draw(st.integers(2, 6))
    labels = rng.integers(-1 if noise else 0, k, n)
    labels[:4] = 0, 0, 1, 1
    X = rng.normal(size=(n, d)) + draw(st.sampled_from([0, 3])) * rng.normal(size=(k + 1, d))[labels]
    return (np.round(X) if draw(st.booleans()) else X), labels


def birds(n=150):
    """A table as people have it: an id, measurements in several units, text, a year, and two blanks."""
    X, labels = blobs(n, 3, 3, spread=0.8, seed=4)
    table = pd.DataFrame(X * [1, 1, 100] + [40, 20, 4000], columns=["bill", "wing", "mass"]).round(2)
    table.insert(0, "id", np.arange(1, n + 1))
    table["species"] = np.array(["tern", "auk", "gull"])[labels]
    table["island"] = np.array(["Skye", "Mull", "Mull"])[labels]
    table["sex"] = np.where(np.arange(n) % 7, "f", None)
    table["year"] = 2007 + np.arange(n) % 3
    table.loc[[3, 40], "wing"] = np.nan
    return table


def topics(n=1200, k=8, d=120, seed=0):
    """An imitation of text embeddings: weak topics of varying strength in many noisy columns."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(k, size=n)
    return rng.normal(size=(k, d))[labels] * rng.uniform(0.45, 1.2, (n, 1)) + rng.normal(size=(n, d)), labels


def rays(n=120):
    """Rows of very unequal length that point three ways, so that only cosine distance parts them."""
    rng, labels = np.random.default_rng(1), np.arange(n) % 3
    return (np.eye(3)[labels] + rng.normal(0, 0.03, (n, 3))) * np.exp(rng.normal(size=(n, 1))), labels


def model_of(X, labels, **options):
    """By way of a file, as users get one."""
    with tempfile.TemporaryDirectory() as folder:
        cg.evaluate(X, labels, scores=[], **options).save(f"{folder}/model.cgm")
        return cg.load(f"{folder}/model.cgm")


def every_score(result, names=None):
    """The values in a result or its dict. None may be missing, or two empty results would agree."""
    scores = (result if isinstance(result, dict) else result.to_dict())["scores"]
    values = {name: scores[name]["value"] for name in names or scores}
    assert values and None not in values.values()
    return values


def notes_of(result, kind="decisions"):
    """A result's messages by code; of a ranking, its best candidate's too."""
    holders = [result, result.best] if hasattr(result, "best") else [result]
    return {note.code: note.message for holder in holders for note in getattr(holder, kind)}


def tickets(n=360, seed=0):
    """Six topics, whose texts differ only in a planted word. Gives rows, topics and texts."""
    (X, labels), rng = topics(n, 6, 40, seed), np.random.default_rng(seed)
    common = ["please", "the", "my", "account", "help", "today", "thanks", "again", "order", "problem"]
    return X, labels, [" ".join(rng.permutation([*rng.choice(common, 5), TOPIC_WORDS[c]])) for c in labels]


TOPIC_WORDS = ["refund", "password", "delivery", "invoice", "crash", "upgrade"]


def cells(n=300, n_genes=200):
    """Three types, of which type c has genes 2c and 2c + 1 on. Gives axes, types, sparse counts and names."""
    from scipy import sparse

    (X, labels), rng = blobs(n, 10, 3), np.random.default_rng(0)
    rates = np.where(np.arange(n_genes) // 2 == labels[:, None], 4.0, 0.2)
    return (
        X,
        labels,
        sparse.csr_matrix(rng.poisson(rates).astype(np.float32)),
        [f"G{j}" for j in range(n_genes)],
    )


def mixed(n, k=3, *, missing=0.0, seed=0):
    """Every kind of column, each of which follows k classes loosely."""
    hidden, labels = blobs(n, 5, k, spread=4, seed=seed)
    bands = [np.searchsorted(np.quantile(column, [0.3, 0.5, 0.8]), column) for column in hidden.T]
    table = pd.DataFrame(
        {
            "income": np.exp(hidden[:, 0] / 8),
            "visits": np.round(hidden[:, 1]),
            "colour": np.array(["red", "green", "blue", "grey"])[bands[2]],
            "size": pd.Categorical.from_codes(bands[3], ["S", "M", "L", "XL"], ordered=True),
            "member": pd.array(bands[4] > 1, "boolean"),
        }
    )
    return table.mask(np.random.default_rng(seed).random(table.shape) < missing), labels


def one_mass(n, shared, seed=0):
    """Numbers, categories and flags that share one cause, and have no classes."""
    rng = np.random.default_rng(seed)
    hidden = shared**0.5 * rng.normal(size=(n, 1)) + (1 - shared) ** 0.5 * rng.normal(size=(n, 7))
    tiers = np.array(["b", "c", "a"])[np.searchsorted([-0.5, 0.6], hidden[:, 2:5])]
    table = pd.DataFrame(tiers, columns=["tier", "area", "device"])
    return table.assign(
        age=40 + 9 * hidden[:, 0], spend=np.exp(hidden[:, 1]), app=hidden[:, 5] > 0, mail=hidden[:, 6] > 0
    )


def sized_groups(sizes, d=24, apart=2.5, seed=0):
    """Round groups of these sizes, in random order."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return rng.normal(0, apart, (len(sizes), d))[labels] + rng.normal(size=(len(labels), d)), labels
