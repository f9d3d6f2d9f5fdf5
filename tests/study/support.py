from phonetrait.study.store.steps import Steps

QUICK = {"predictors": "x*", "folds": 4, "repeats": 2, "permutations": 199, "quiet": True}


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def csv_files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.csv")}


def watch_steps(monkeypatch):
    """Return a list that collects the name of each step that is computed."""
    computed, put = [], Steps.put

    def recording(self, name, *arguments):
        computed.append(name)
        put(self, name, *arguments)

    monkeypatch.setattr(Steps, "put", recording)
    return computed
