"""The three questions and their results, as users meet them: the judge's records joined to the views."""
