"""A user's own scikit-learn regressor, as settings that a results folder can keep."""

import hashlib
import math
import uuid
from collections.abc import Mapping
from importlib.util import find_spec
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

from pydantic import Field, JsonValue, PrivateAttr, model_validator

from phonetrait.core.errors import InputError
from phonetrait.core.settings import InputPath, Settings
from phonetrait.core.user_code import run_module

_PASSED: dict[str, Any] = {}
"""Estimators that no import path describes, by digest, for later commands of this process."""

_PROCESS = uuid.uuid4().hex
"""A pickle only names the code that it imports, so no other process may reuse such results."""


class OwnModel(Settings):
    """A scikit-learn regressor of your own."""

    name: str = Field(min_length=1, max_length=60)

    estimator: str
    """The import path of its class, such as "sklearn.svm.SVR"; with `file`, a name in it."""

    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    """Keywords for the class. A table with `estimator` and `parameters` is an estimator again."""

    file: InputPath | None = None
    """A Python file that defines the class, or the estimator itself."""

    revision: str = ""  # Filled in below, so that a change to the model's code is noticed.

    _passed: Any = PrivateAttr(default=None)

    @model_validator(mode="before")
    @classmethod
    def _with_revision(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and not str(values.get("revision")).startswith("passed"):
            return {**values, "revision": "" if values.get("file") else _revision(values)}
        return values

    @model_validator(mode="after")
    def _take_passed(self) -> Self:
        self._passed = _PASSED.get(self.revision)
        return self

    def build(self) -> Any:
        """Return the estimator, not fitted."""
        from sklearn.base import clone, is_classifier

        if self.revision.startswith("passed") and self._passed is None:
            raise InputError(
                f'The model "{self.name}" came from Python and has no import path. Evaluate it '
                "again in this Python process, or give its import path instead of the object, "
                'such as models={"mine": "my_models.MINE"}.'
            )
        try:
            if self._passed is not None:
                found = self._passed
            elif self.file:
                found = getattr(run_module(self.file.name, self.file.read_bytes()), self.estimator)
            else:
                found = resolve_name(self.estimator)
            parameters = {key: _built(value) for key, value in self.parameters.items()}
            made = found(**parameters) if isinstance(found, type) else found
            made = clone(made).set_params(**parameters)
        except Exception as error:
            raise InputError(
                f'The model "{self.name}" ({self.estimator}) cannot be made: {error}'
            ) from error
        if not hasattr(made, "predict") or is_classifier(made):
            raise InputError(
                f'The model "{self.name}" is no regressor. Give one for a yes/no target too: its '
                "prediction is taken as the probability."
            )
        return made


def own_model(name: str, given: Any) -> dict[str, Any]:
    """Return the settings for an import path, a table of settings or an estimator."""
    if isinstance(given, str | Mapping):
        return {"name": name, **({"estimator": given} if isinstance(given, str) else given)}
    if isinstance(given, type) or not hasattr(given, "get_params"):
        raise ValueError(f'"{name}" is no estimator. Give one such as SVR(), with its brackets.')
    try:
        return {"name": name, **_described(given)}
    except TypeError:
        import cloudpickle
        from sklearn.base import clone

        unfitted, source = clone(given), _revision({"estimator": type(given).__module__})
        digest = hashlib.sha256(cloudpickle.dumps((unfitted, source, _PROCESS)))
        revision = f"passed {digest.hexdigest()}"
        _PASSED[revision] = unfitted
        return {"name": name, "estimator": type(given).__name__, "revision": revision}


def _described(value: Any) -> Any:
    """Spell an estimator as plain data, or raise TypeError."""
    import numpy as np  # `--help` loads this module, and should not wait for NumPy.

    if isinstance(value, np.ndarray) and value.dtype in (np.float64, np.int64):
        return {"array": _described(value.tolist())}
    value = value.item() if isinstance(value, np.generic) else value
    if type(value) is float and not math.isfinite(value):
        return {"float": str(value)}  # Such as a grid search's error_score. JSON has no NaN.
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) in (list, tuple):
        items = [_described(item) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if type(value) is dict and all(type(key) is str for key in value):
        return {"table": {key: _described(item) for key, item in value.items()}}
    kind = type(value)
    # Only a library's classes are sure to be the same when they are imported again.
    if not kind.__module__.startswith("sklearn."):
        raise TypeError(kind)
    module = kind.__module__.partition("._")[0]
    if getattr(resolve_name(module), kind.__name__, None) is not kind:
        raise TypeError(kind)
    if hasattr(value, "get_params"):
        given = value.get_params(deep=False)
    elif hasattr(value, "get_n_splits") and vars(value).keys() == signature(kind).parameters.keys():
        given = vars(value)
    else:
        raise TypeError(kind)
    parameters = {key: _described(item) for key, item in given.items()}
    return {"estimator": f"{module}.{kind.__name__}", "parameters": parameters}


def _built(value: Any) -> Any:
    """Undo `_described`."""
    import numpy as np

    if isinstance(value, list):
        return [_built(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"float"}:
        return float(value["float"])
    if value.keys() == {"array"}:
        return np.array(_built(value["array"]))
    if value.keys() == {"tuple"}:
        return tuple(_built(value["tuple"]))
    if "estimator" in value:
        parameters = _built({"table": value.get("parameters", {})})
        return resolve_name(value["estimator"])(**parameters)
    return {key: _built(item) for key, item in value.get("table", value).items()}


def _revision(values: Mapping[str, Any]) -> str:
    """Digest the files along an import path, without running any of them."""
    package, *inner = str(values.get("estimator", "")).replace(":", ".").split(".")
    spec = find_spec(package) if package.isidentifier() and package != "__main__" else None
    if spec is None or spec.origin is None:
        return ""
    files, folder = [Path(spec.origin)], Path(spec.origin).parent
    for name in inner:
        files += [folder / f"{name}.py", (folder := folder / name) / "__init__.py"]
    return hashlib.sha256(b"".join(f.read_bytes() for f in files if f.is_file())).hexdigest()
