"""Adding and removing the apostrophe that keeps a spreadsheet from running text as a formula."""

import re

FORMULA = r"\s*[=+\-@]|[\t\r]"
HARMLESS = r"\s*[-+][$€£]?[\d., ]*([eE][-+]?\d+)? ?[%€]?\s*"  # a signed number, or a lone dash


def _is_formula(text: str) -> bool:
    return bool(re.match(FORMULA, text)) and not re.fullmatch(HARMLESS, text)


def escape_formula(text: str) -> str:
    return f"'{text}" if _is_formula(text) else text


def escape_formula_sql(text: str) -> str:
    """Return DuckDB SQL that applies ``escape_formula`` to the expression ``text``."""
    is_formula = f"regexp_matches({text}, '^({FORMULA})') AND NOT regexp_full_match({text}, '{HARMLESS}')"
    return f"CASE WHEN {is_formula} THEN '''' || {text} ELSE {text} END"


def unescape_formula(text: str) -> str:
    return text[1:].strip() if text.startswith("'") and _is_formula(text[1:]) else text
