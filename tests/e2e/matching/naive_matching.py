"""Measures, variants, shifts, pairs and groups, by brute force on strings of 0, 1 and ?."""


def shifted(cue, places, ring):
    rings = (cue[at : at + ring] for at in range(0, len(cue), ring))
    return "".join(bits[-places % ring :] + bits[: -places % ring] for bits in rings)


def compare(cue, key, measure):
    known = [(x, y) for x, y in zip(cue, key, strict=True) if x != "?"]
    close = {"distance": sum(x != y for x, y in known)}
    if measure == "hamming":
        return close
    a, b = (sum(both[side] == "1" for both in known) for side in (0, 1))
    c = known.count(("1", "1"))
    top, bottom = {"jaccard": (c, a + b - c), "dice": (2 * c, a + b), "containment": (c, a)}[
        measure
    ]
    return close | {"score": top / bottom if bottom else 0}


def rank(close):
    return -close["score"] if "score" in close else close["distance"]


def best(variants, key, settings):
    """How close a key is to a cue at its best, or None if it does not count."""
    most = settings.get("shifts", 0)
    tried = []
    for shift in sorted(range(-most, most + 1), key=lambda s: (abs(s), s)):
        for variant, cue in enumerate(variants):
            turned = shifted(cue, shift * settings.get("step", 1), settings.get("ring", len(cue)))
            close = compare(turned, key, settings.get("measure", "hamming"))
            close |= {"shift": shift} if most else {}
            tried.append(close | ({"variant": variant} if "variants" in settings else {}))
    close = min(tried, key=rank)
    if "score" in close:
        return (
            close if close["score"] > 0 and close["score"] >= settings.get("threshold", 0) else None
        )
    return close if close["distance"] <= settings.get("radius", len(key)) else None


def matches(variants, items, settings):
    found = ((id, best(variants, key, settings)) for id, key in items.items())
    return sorted(({"id": id, **close} for id, close in found if close), key=rank)


def recall(patterns, items, settings):
    """For each cue its verdict, whether it was found, and its matches."""
    limited = "radius" in settings or "threshold" in settings
    step = settings.get("variants", 1)
    results = []
    for at in range(0, len(patterns), step):
        ranked = matches(patterns[at : at + step], items, settings)
        found = bool(ranked) and (limited or rank(ranked[0]) == -("score" in ranked[0]))
        verdict = "match" if found else "nearest" if ranked else "no_match"
        if len(ranked) > 1 and rank(ranked[0]) == rank(ranked[1]):
            verdict = "ambiguous"
        results.append((verdict, found, ranked[: settings.get("top", None if limited else 1)]))
    return results


def pairs(items, settings):
    settings = {"radius": 0, "threshold": 1} | settings
    older = {}
    found = []
    for id, key in items.items():
        found += [{"a": m.pop("id"), "b": id, **m} for m in matches([key], older, settings)]
        older[id] = key
    return found


def groups(items, settings):
    label = {id: id for id in items}
    for pair in pairs(items, settings):
        old, new = label[pair["b"]], label[pair["a"]]
        label = {id: new if was == old else was for id, was in label.items()}
    members = {}
    for id in items:
        members.setdefault(label[id], []).append(id)
    return [ids for ids in members.values() if len(ids) > 1]
