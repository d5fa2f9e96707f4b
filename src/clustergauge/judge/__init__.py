"""Turn data and candidates into a result, which assesses one clustering or recommends one of several."""
