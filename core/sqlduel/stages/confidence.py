def confidence(case, pick, status, standings):
    return 0.5
