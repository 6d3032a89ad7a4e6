"""The witness search: small legal databases on which queries disagree, found without a model."""
