"""Generated tables of numbers, categories and missing values: some with known classes, and some with none."""

import zlib

import numpy as np
import pandas as pd

SIZES = (200, 500, 1500, 4000)
SHAPES = (0.0, 0.3, 0.5, 0.7, 1.0)  # the share of the columns that are numbers


def cut(rng, values, name):
    """A hidden amount as a flag, an ordered category, or a category whose names hide the order."""
    count = int(rng.choice([2, 2, 3, 4, 5, 7]))
    codes = np.searchsorted(np.quantile(values, np.cumsum(rng.dirichlet(np.full(count, 4)))[:-1]), values)
    if count == 2 and rng.random() < 0.5:
        return codes > 0
    levels = [f"{name}-{level}" for level in rng.permutation(count)]
    return pd.Categorical.from_codes(codes, levels, ordered=rng.random() < 0.3)


def amount(rng, values):
    """As it is, skewed, a count or a rating."""
    values = (values - values.mean()) / values.std()
    forms = (
        values,
        values,
        np.exp(0.7 * values),
        np.floor(np.exp(0.6 * values + 1)),
        np.round(values).clip(-2, 2),
    )
    return forms[rng.integers(len(forms))]


def observed(rng, hidden, numbers):
    count = round(numbers * hidden.shape[1])
    return {
        f"answer_{chr(97 + at)}": amount(rng, values) if at < count else cut(rng, values, at)
        for at, values in enumerate(hidden.T)
    }


def with_missing(rng, columns):
    table = pd.DataFrame(columns).convert_dtypes(convert_integer=False, convert_floating=False)
    return table.mask(rng.random(table.shape) < rng.choice([0, 0.03, 0.1]))


def factors(rng, n, width, count, shared):
    """Unit normal columns, that ``shared`` of whose variance comes from a few common causes."""
    loadings = rng.normal(size=(count, width))
    loadings /= np.linalg.norm(loadings, axis=0)
    return shared**0.5 * rng.normal(size=(n, count)) @ loadings + (1 - shared) ** 0.5 * rng.normal(
        size=(n, width)
    )


def chosen(rng, utilities, name):
    return pd.Categorical([f"{name}-{level}" for level in utilities.argmax(axis=1)])


# With no classes


def independent(rng, n, width, numbers):
    return observed(rng, rng.normal(size=(n, width)), numbers)


def one_cause(rng, n, width, numbers):
    return observed(rng, factors(rng, n, width, 1, rng.uniform(0.3, 0.7)), numbers)


def one_strong_cause(rng, n, width, numbers):
    return observed(rng, factors(rng, n, width, 1, rng.uniform(0.7, 0.92)), numbers)


def several_causes(rng, n, width, numbers):
    return observed(rng, factors(rng, n, width, rng.integers(2, 4), rng.uniform(0.5, 0.85)), numbers)


def chain(rng, n, width, numbers):
    ties = rng.uniform(0.6, 0.9) ** np.abs(np.subtract.outer(range(width), range(width)))
    hidden = rng.normal(size=(n, width)) @ np.linalg.cholesky(ties).T
    return observed(rng, hidden[:, rng.permutation(width)], numbers)


def choices(rng, n, width, numbers):
    """Each category is the best of several offers, whose appeal follows the same causes as the numbers."""
    count = round(numbers * width)
    hidden = factors(rng, n, count + 4 * (width - count), 2, rng.uniform(0.4, 0.75))
    offers = hidden[:, count:].reshape(n, width - count, 4)
    picks = {f"pick_{chr(97 + at)}": chosen(rng, offers[:, at], at) for at in range(width - count)}
    return observed(rng, hidden[:, :count], 1) | picks


def derived(rng, n, width, numbers):
    """Categories that are bands of a number which is also in the table, as an age group is."""
    hidden = factors(rng, n, max(2, width // 2), 2, rng.uniform(0, 0.6))
    return observed(rng, np.hstack([hidden, hidden]), min(numbers, 0.5))


def even_cause(rng, n, width, numbers):
    """A cause that is spread evenly, and so is not Gaussian."""
    hidden = np.sqrt(12) * rng.random((n, 1)) + rng.uniform(0.6, 1.2) * rng.normal(size=(n, width))
    return observed(rng, hidden, numbers)


def spending(rng, n, width, numbers):
    """Long-tailed amounts that are often 0, half the time as their logarithms."""
    hidden = factors(rng, n, width + 4, 2, rng.uniform(0.2, 0.7))
    amounts = np.exp(5 + hidden[:, :2]) * (hidden[:, 2:4] > rng.uniform(-1.2, 0.3, 2))
    amounts = np.log1p(amounts) if rng.random() < 0.5 else amounts
    return observed(rng, hidden[:, 4:], numbers) | {"spend": amounts[:, 0], "savings": amounts[:, 1]}


# With classes


def classes_of(rng, n):
    count = rng.integers(2, 7)
    return rng.choice(count, n, p=rng.dirichlet(np.full(count, 8)))


def favourites(rng, y, name, loyalty):
    """Each class has a level that it gives with that chance."""
    count = rng.integers(2, 6)
    own = np.resize(rng.permutation(count), y.max() + 1)[rng.permutation(y.max() + 1)]
    codes = np.where(rng.random(len(y)) < loyalty, own[y], rng.integers(count, size=len(y)))
    return pd.Categorical([f"{name}-{code}" for code in codes])


def own_answers(rng, y, width, numbers, apart=1.8, loyalty=0.75):
    count = round(numbers * width)
    hidden = rng.normal(0, apart, (y.max() + 1, count))[y] + rng.normal(size=(len(y), count))
    picks = {f"pick_{chr(97 + at)}": favourites(rng, y, at, loyalty) for at in range(width - count)}
    return observed(rng, hidden, 1) | picks


def faint(rng, y, width, numbers):
    return own_answers(rng, y, width, numbers, 1.0, 0.55)


def correlated(rng, y, width, numbers):
    hidden = rng.normal(0, 1.6, (y.max() + 1, width))[y] + factors(rng, len(y), width, 2, 0.6)
    return observed(rng, hidden, numbers)


def among_idle_columns(rng, y, width, numbers):
    idle = independent(rng, len(y), width // 2, numbers / 2)
    return own_answers(rng, y, width, numbers) | {f"idle_{name}": values for name, values in idle.items()}


def beside_a_flag(rng, y, width, numbers):
    """The numbers hold the classes. A flag cuts across them, and shifts every number a little."""
    flag, width = rng.random(len(y)) < 0.5, width // 2 + 2
    hidden = rng.normal(0, 2.5, (y.max() + 1, width))[y] + factors(rng, len(y), width, 1, 0.4)
    columns = {f"size_{chr(97 + at)}": values + 1.2 * flag for at, values in enumerate(hidden.T)}
    return columns | {"flag": flag, "place": favourites(rng, y, "place", rng.choice([0, 0.6]))}


def few_numbers(rng, y, width, numbers):
    """Two to four numbers hold the classes, beside categories that have nothing to do with them."""
    count = rng.integers(2, 5)
    hidden = rng.normal(0, 6, (y.max() + 1, count))[y] + rng.normal(size=(len(y), count))
    columns = {f"size_{chr(97 + at)}": values for at, values in enumerate(hidden.T)}
    return columns | {"flag": rng.random(len(y)) < 0.5} | independent(rng, len(y), (width - 5) // 3, 0)


WITHOUT = (
    independent,
    one_cause,
    one_strong_cause,
    several_causes,
    chain,
    choices,
    derived,
    even_cause,
    spending,
)
WITH = (own_answers, faint, correlated, among_idle_columns, beside_a_flag, few_numbers)


def tables(families, count, seed=0):
    """Yield a name, a table, and its classes if it has any."""
    for family in families:
        for draw in range(count):
            rng = np.random.default_rng([seed, zlib.crc32(family.__name__.encode()), draw])
            n, numbers = SIZES[draw % len(SIZES)], SHAPES[draw % len(SHAPES)]
            y = classes_of(rng, n) if family in WITH else None
            columns = family(rng, n if y is None else y, rng.integers(4 if y is None else 6, 17), numbers)
            yield f"{family.__name__}/{draw}", with_missing(rng, columns), y
